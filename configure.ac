AC_INIT([tablemend], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.build-aux])
AC_CONFIG_HEADERS([src/config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
AC_PROG_RANLIB

AC_SEARCH_LIBS([csv_init], [csv], [], [AC_MSG_ERROR([libcsv was not found])])

PKG_CHECK_MODULES([DEPENDENCIES], [glib-2.0 >= 2.68 sqlite3 >= 3.37 libpcre2-8 >= 10.34
                                   libcrypto >= 3 jansson libxxhash >= 0.8 zlib >= 1.2.9])

dnl Without libzstd, a watch scans the tables again after each compressed transaction of MySQL.
PKG_CHECK_MODULES([ZSTD], [libzstd],
                  [AC_DEFINE([WITH_ZSTD], [1], [Whether libzstd is used.])
                   DEPENDENCIES_CFLAGS="$DEPENDENCIES_CFLAGS $ZSTD_CFLAGS"
                   DEPENDENCIES_LIBS="$DEPENDENCIES_LIBS $ZSTD_LIBS"],
                  [AC_MSG_WARN([libzstd was not found; compressed binary logs cannot be read])])

dnl TABLEMEND_DRIVER(name, NAME, LIBRARY, CHECK): the option --with-name, which is on by default if
dnl CHECK sets found=yes, NAME_CFLAGS and NAME_LIBS. WITH_NAME tells both make and C of the outcome.
AC_DEFUN([TABLEMEND_DRIVER], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out the driver that needs $3])])
    found=no
    AS_IF([test "$with_$1" != no], [$4])
    AS_IF([test $found = yes],
          [AC_DEFINE([WITH_$2], [1], [Whether the $1 driver is built.])
           DRIVERS_CFLAGS="$DRIVERS_CFLAGS $$2_CFLAGS"
           DRIVERS_LIBS="$DRIVERS_LIBS $$2_LIBS"
           drivers="$drivers $1"],
          [test "${with_$1-no}" != no],
          [AC_MSG_ERROR([--with-$1 needs $3, which was not found])],
          [left_out="$left_out $1"])
    AM_CONDITIONAL([WITH_$2], [test $found = yes])
])

dnl TABLEMEND_PKG_DRIVER(name, NAME, LIBRARY, MODULES): the same, where pkg-config knows the library.
AC_DEFUN([TABLEMEND_PKG_DRIVER],
         [TABLEMEND_DRIVER([$1], [$2], [$3], [PKG_CHECK_MODULES([$2], [$4], [found=yes], [:])])])

AC_SUBST([DRIVERS_CFLAGS], [])
AC_SUBST([DRIVERS_LIBS], [])
drivers='sqlite csv' left_out=

TABLEMEND_PKG_DRIVER([postgresql], [POSTGRESQL], [libpq], [libpq])

AC_ARG_VAR([MYSQL_CONFIG], [the mysql_config of Oracle's or MariaDB's client library])
TABLEMEND_DRIVER([mysql], [MYSQL], [MySQL's or MariaDB's client library], [
    AC_PATH_PROGS([MYSQL_CONFIG], [mysql_config mariadb_config])
    AS_IF([test -n "$MYSQL_CONFIG"],
          [MYSQL_CFLAGS=$("$MYSQL_CONFIG" --include) && MYSQL_LIBS=$("$MYSQL_CONFIG" --libs) &&
               found=yes])
])

TABLEMEND_PKG_DRIVER([odbc], [ODBC], [unixODBC], [odbc])
TABLEMEND_PKG_DRIVER([trino], [TRINO], [libcurl 7.71], [libcurl >= 7.71])

dnl The program loads DuckDB's library when it needs it, so the build does not.
AC_ARG_VAR([DUCKDB_PREFIX], [the directory that has lib/libduckdb.so, unless the system finds it])
TABLEMEND_DRIVER([duckdb], [DUCKDB], [dlopen()], [
    AC_DEFINE_UNQUOTED([DUCKDB_LIBRARY], ["${DUCKDB_PREFIX:+$DUCKDB_PREFIX/lib/}libduckdb.so"],
                       [The name by which DuckDB's library is loaded.])
    AC_SEARCH_LIBS([dlopen], [dl], [found=yes])
])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([drivers: $drivers${left_out:+; left out:$left_out}])
