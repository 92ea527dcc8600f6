package databases_test

import (
	"testing"

	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/seawall-go/seawall/internal/testsupport/testkit"
)

func TestGORMWorksUnchanged(t *testing.T) {
	type customer struct {
		ID   uint
		Name string `gorm:"unique;size:20"`
	}
	each(t, servers, func(t *testing.T, d *database) {
		db := d.open(t, touchy(t))
		dialector := gormmysql.New(gormmysql.Config{Conn: db})
		if d.engine == postgres {
			dialector = gormpostgres.New(gormpostgres.Config{Conn: db})
		}
		g, err := gorm.Open(dialector, &gorm.Config{TranslateError: true, PrepareStmt: true, Logger: logger.Discard})
		testkit.Is(t, err)
		testkit.Is(t, g.AutoMigrate(new(customer)))
		testkit.Is(t, g.Create(&customer{Name: "first"}).Error)
		testkit.Is(t, g.First(new(customer), 99).Error, gorm.ErrRecordNotFound)

		testkit.Is(t, g.Transaction(func(tx *gorm.DB) error {
			underSavepoint := func(tx *gorm.DB) error { return tx.Create(&customer{Name: "first"}).Error }
			testkit.Is(t, tx.Transaction(underSavepoint), gorm.ErrDuplicatedKey)
			return tx.Create(&customer{Name: "second"}).Error
		}))
		var all []customer
		testkit.Is(t, g.Find(&all).Error)
		testkit.Equal(t, "customers", len(all), 2)
		testkit.Is(t, g.Migrator().DropTable(new(customer)))
		testkit.Equal(t, "connections in use", db.Stats().InUse, 0)
	})
}
