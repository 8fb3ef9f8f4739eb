package relocate

import (
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/sprocket/internal/config"
)

// Tables and the store's folders are found by listing them. The parts of a home are not.
func TestEveryPartOfAHomeIsCopiedOrMeantToStay(t *testing.T) {
	copied := []string{"Catalog", "Users", "State", "Store", "DAGs"}
	checked := []string{"Servers"} // for logs that are not yet in the store
	staying := []string{"Settings", "Node", "Datacenter", "Views", "Locks", "Temp", "Restoring"}
	var parts []string
	for method := range reflect.TypeFor[config.Home]().Methods() {
		if method.Type.NumIn() == 1 {
			parts = append(parts, method.Name)
		}
	}
	assert.ElementsMatch(t, slices.Concat(copied, checked, staying), parts, "have Copy and Backup take a new part, unless it can be made again")
}
