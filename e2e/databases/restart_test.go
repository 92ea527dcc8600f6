package databases_test

import (
	"testing"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

// These tests restart the shared servers, so they are never parallel.

func TestConnectionsThatDiedInThePoolCostNoStatement(t *testing.T) {
	each(t, servers, func(t *testing.T, d *database) {
		db := d.open(t, standard(t))
		testkit.Is(t, d.exec(t.Context(), db, "INSERT INTO %s VALUES (1, 1)"))
		d.server.Stop()
		testkit.Is(t, d.server.Start())
		testkit.Is(t, d.exec(t.Context(), db, "INSERT INTO %s VALUES (2, 1)"))
		d.bare.SetMaxIdleConns(0)
		testkit.Equal(t, "rows", d.rows(t), 2)
	})
}
