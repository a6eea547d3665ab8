/* Spells the types of a result's columns as MySQL's catalog would. */
#pragma once

#include "db/driver.h"

#include <mysql.h>

/* Replaces the contents of `columns` with a ReportedColumn for each of the result's columns. */
void mysql_types_describe(MYSQL_RES *result, GPtrArray *columns);
