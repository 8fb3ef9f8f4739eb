package query_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/sprocket/formats/table"
	"example.com/sprocket/warehouse/generation"
	"example.com/sprocket/warehouse/node"
	"example.com/sprocket/warehouse/querylog"
)

// zonedNode has four days around the turn of a month, for networks at both ends of the clock. Network 2
// changes shards on the way, and the last two ids are one as doubles. Each row has a bit of its own for a site.
func zonedNode(t *testing.T) *node.Node {
	n, site := emptyNode(t), int64(1)
	partitions := map[generation.Shard][]generation.Partition{}
	for i := range 4 {
		midnight := lastOfMay.AddDate(0, 0, i-1)
		date := table.DateOf(midnight)
		for _, network := range []struct {
			id           int64
			ahead, shard int
		}{{1, 14, 0}, {2, -12, i / 3}, {1 << 53, 0, 1}, {1<<53 + 1, 5, 2}} {
			site *= 2
			day, prefix := table.NetworkDay{Network: network.id, Date: date}, fmt.Sprintf("shards/%d/date=%s/%d", network.shard, date, site)
			shard, start := generation.NetworkShard(network.shard), midnight.Add(-time.Duration(network.ahead)*time.Hour)
			partitions[shard] = append(partitions[shard], generation.Partition{
				Span: generation.Span{Start: start, End: start.Add(24 * time.Hour)}, Date: date, Networks: []int64{network.id},
				Files: []table.File{
					fileOf(t, n.Store, prefix, table.Delivery, table.DeliveryRow{NetworkDay: day, Site: site}),
					fileOf(t, n.Store, prefix, table.DeliveryHourly, table.HourlyRow{NetworkDay: day, Site: site}),
				},
			})
		}
		for _, hour := range []time.Duration{0, time.Hour, 12 * time.Hour, 23 * time.Hour} {
			site *= 2
			served := table.ServedAdRow{Transaction: table.Transaction{UTCDate: date, Site: site}}
			partitions[generation.Hours] = append(partitions[generation.Hours], generation.Partition{
				Span:  generation.Span{Start: midnight.Add(hour), End: midnight.Add(hour + time.Hour)},
				Files: []table.File{fileOf(t, n.Store, fmt.Sprintf("hours/utc_date=%s/%d", date, site), table.ServedAds, served)},
			})
		}
	}
	publish(t, n, partitions)
	return n
}

// grammar has the choices for each <symbol>, between bars. In a condition, @ is the alias of its table.
var grammar = map[string]string{
	"query": `SELECT count(*), sum(site_id) FROM <view> WHERE <bare> | SELECT count(*), sum(a.site_id) FROM <source> WHERE <a> |
		<pair> WHERE <a> AND <b> | <pair> WHERE <a> AND <b> | <pair> WHERE <a> OR <b> |
		SELECT site_id, date - 1 AS date, 1 AS network_id FROM <view> WHERE <bare> ORDER BY 1 |
		SELECT site_id FROM <view> WHERE <bare> QUALIFY rank() OVER (ORDER BY site_id) < 3 ORDER BY 1 |
		SELECT site_id FROM <view> WHERE <bare> <set> SELECT site_id FROM <view> WHERE <bare> ORDER BY 1 |
		SELECT sum(site_id) FROM served_ads WHERE utc_date <compare> <day> AND site_id NOT IN (SELECT site_id FROM <view> WHERE <bare>) |
		SELECT sum((SELECT sum(site_id) FROM <view> b WHERE <b> AND <a>)) FROM <source> WHERE <a> |
		SELECT sum(site_id) FROM <view> WHERE <bare> AND EXISTS (FROM served_ads WHERE <bare> AND utc_date <compare> <day>) |
		SELECT sum(s) FROM <source>, LATERAL (SELECT sum(site_id) AS s FROM <view> b WHERE <b> AND b.date < a.date) WHERE <a> |
		WITH delivery AS (<shifted> WHERE <bare>) SELECT sum(site_id) FROM delivery WHERE <bare>`,
	"pair": `<sums> FROM <source> <join> <view> b <on> | <sums> FROM <source> <join> <view> b <on> | <sums> FROM <source>, <view> b |
		<sums> FROM (VALUES (1), (2)) c(id) <join> (<source> <join> <view> b <on>) ON c.id = a.network_id |
		<sums> FROM <source> ASOF JOIN <view> b ON a.network_id = b.network_id AND a.date > b.date`,
	"sums":    `SELECT count(*), sum(a.site_id), sum(b.site_id)`,
	"join":    `JOIN | JOIN | JOIN | LEFT JOIN | RIGHT JOIN | FULL JOIN`,
	"on":      `USING (date) | USING (network_id, date) | ON a.date = b.date + 1 | ON a.network_id < b.network_id AND <b>`,
	"set":     `UNION ALL | EXCEPT | INTERSECT`,
	"view":    `delivery | delivery_hourly | "Delivery"`,
	"source":  `<view> a | <view> a | <view> a | <view> AS "A" | (<shifted>) a`,
	"shifted": `SELECT date + 1 AS date, 3 - network_id AS network_id, site_id FROM delivery`,
	"condition": `<plain> | <plain> | <plain> | <plain> | <dated> | <dated> | <dated> | <networked> | <plain> AND <networked> |
		NOT (<condition>) | (<condition> OR <condition>) | (<condition>) IS NOT TRUE | <plain> AND @site_id > 64 | @date IS NULL`,
	"plain": `@date = '2025-05-31' | @date >= '2025-06-01' | @date < '2025-06-01' | @network_id = 2 | @network_id IN (1, 9007199254740993)`,
	"dated": `@date <compare> <day> | <day> <compare> @"DATE" | @date <not> BETWEEN <day> AND <day> | @date <not> IN (<day>, <day>) |
		@date::TIMESTAMP <compare> <day> | @date + INTERVAL 12 HOUR <compare> <day> | @date - (2 - 1) <compare> <day> |
		date_trunc('month', @date) <compare> <day> | day(@date) * -1.5 <compare> -3e0 | strftime(@date, '%m') <compare> '06' |
		@date::VARCHAR <compare> '2025-06' | coalesce(try_cast('' AS DATE), @date) <compare> <day>`,
	"networked": `@network_id = <id> | @network_id <compare> <id> | <id> = @network_id | @NETWORK_ID <not> IN (<id>, <id>)`,
	"compare":   `= | = | < | <= | > | >= | != | IS DISTINCT FROM | IS NOT DISTINCT FROM`,
	"not":       ` | | NOT`,
	"day": `'2025-05-31' | '2025-6-1' | DATE '2025-06-02' | '2025-06-01 12:00' | TIMESTAMP '2025-05-31 00:00:01' | NULL | 'infinity'::DATE |
		TIMESTAMPTZ '2025-06-01 00:00:00+14' | '2025-05-31 12:00:00-12'::TIMESTAMPTZ | (DATE '2025-06-30' - INTERVAL 1 MONTH) | make_date(2025, 6, 1)`,
	"id": `1 | 2 | 02 | -1 | '2' | 2.0 | 1.5 | NULL | 9007199254740992 | 9007199254740993 | 9007199254740992e0 | 9_007_199_254_740_993 | 18446744073709551617`,
}

var symbol = regexp.MustCompile(`<\w+>`)

func generate(random *rand.Rand, text string) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		if alias, ok := map[string]string{"<bare>": "", "<a>": "a.", "<b>": "b."}[name]; ok {
			return strings.ReplaceAll(generate(random, "<condition>"), "@", alias)
		}
		choices := strings.Split(grammar[strings.Trim(name, "<>")], "|")
		return generate(random, strings.TrimSpace(choices[random.IntN(len(choices))]))
	})
}

func TestGeneratedQueriesAnswerAsWithEveryFile(t *testing.T) {
	const queries = 50
	n, random := zonedNode(t), rand.New(rand.NewPCG(1, 2))
	whole, narrowed := open(t, n, querylog.Query{}), 0
	for range queries {
		sql := generate(random, "<query>")
		t.Run("", func(t *testing.T) {
			want, err := printed(t, whole, sql)
			require.NoError(t, err, sql)
			narrow := open(t, n, querylog.Query{Text: sql})
			got, err := printed(t, narrow, sql)
			require.NoError(t, err, sql)
			assert.Equal(t, want, got, sql)
			if filesShown(t, narrow)%16 != 0 { // which is how many each table has
				narrowed++
			}
		})
	}
	assert.Greater(t, narrowed, queries/10, "too few are narrowed to prove anything")
}
