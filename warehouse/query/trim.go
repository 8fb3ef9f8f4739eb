package query

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

import "database/sql"

// disconnect stops a DuckDB, and gives its memory back to the system. Left alone, glibc
// would keep the most that each of its many arenas has ever held.
func disconnect(db *sql.DB) error {
	defer func() { C.trim() }()
	return db.Close()
}
