package seawallsql_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/seawall-go/seawall/adapters/seawallsql"
	"github.com/seawall-go/seawall/policies"
)

func ExampleTransact() {
	connector := new(server) // a stand-in for a driver's, whose first COMMIT meets a conflict
	connector.on("COMMIT", fail(conflict))

	p, err := policies.Standard("orders-db").Build()
	if err != nil {
		log.Fatal(err)
	}
	db := seawallsql.OpenDB(p, connector)
	defer db.Close()

	err = seawallsql.Transact(context.Background(), db, nil, func(ctx context.Context, tx *sql.Tx) error {
		fmt.Println("reserving")
		_, err := tx.ExecContext(ctx, "UPDATE stock SET n = n - 1 WHERE id = $1", 7)
		return err
	})
	fmt.Println(err)
	// Output:
	// reserving
	// reserving
	// <nil>
}
