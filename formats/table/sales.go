package table

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/sprocket/formats/ad"
	"example.com/sprocket/internal/store"
)

// SaleRow sums a day of the ads that a network sold. Statements are made of these.
type SaleRow struct {
	NetworkDay
	Owner       int64  `parquet:"owner_id"`
	Distributor int64  `parquet:"distributor_id"`
	LineItem    int64  `parquet:"line_item_id"`
	PriceModel  string `parquet:"price_model,dict"`
	SaleSums
}

// SaleSums is what some ads were sold for, and how much of that goes to other networks.
type SaleSums struct {
	// Impressions has a column of another name than the measure in [Sums], which
	// also counts the ads that other networks sold.
	Impressions       int64     `parquet:"sold_impressions"`
	Billed            int64     `parquet:"billed_events"`
	Gross             ad.Micros `parquet:"gross_revenue,decimal(6:18)"`
	OwedToOwner       ad.Micros `parquet:"owed_to_owner,decimal(6:18)"`
	OwedToDistributor ad.Micros `parquet:"owed_to_distributor,decimal(6:18)"`
}

// Parties returns, in order, the networks that are the seller, owner or distributor in any row of a file of sales.
func Parties(ctx context.Context, files store.Store, sales File) ([]int64, error) {
	file, err := files.Open(ctx, sales.Key)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	found, err := parties(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", sales.Key, err)
	}
	return found, nil
}

func parties(file store.File) ([]int64, error) {
	content, err := open(file)
	if err != nil {
		return nil, err
	}
	found := map[int64]bool{}
	for _, name := range []string{"network_id", "owner_id", "distributor_id"} {
		column := content.Root().Column(name)
		if column == nil {
			return nil, fmt.Errorf("the file lacks the column %s", name)
		}
		err := eachPage(column.Pages(), func(ids []int64) {
			for _, id := range ids {
				found[id] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}
