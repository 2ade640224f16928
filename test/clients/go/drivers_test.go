// build.ts lays this file and its go.mod over clients/go, which so needs no driver itself.
package clockwarden

import (
	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
)
