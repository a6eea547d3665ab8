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

PKG_CHECK_MODULES([DEPENDENCIES], [glib-2.0 >= 2.68 sqlite3 >= 3.37 libpq libpcre2-8 >= 10.34
                                   libcrypto >= 3 jansson libxxhash >= 0.8])

AC_ARG_VAR([MYSQL_CONFIG], [the mysql_config of Oracle's or MariaDB's client library])
AC_PATH_PROGS([MYSQL_CONFIG], [mysql_config mariadb_config])
AS_IF([test -z "$MYSQL_CONFIG"],
      [AC_MSG_ERROR([mysql_config was not found; install MySQL's or MariaDB's client library])])
AC_SUBST([MYSQL_CFLAGS], [$("$MYSQL_CONFIG" --include)])
AC_SUBST([MYSQL_LIBS], [$("$MYSQL_CONFIG" --libs)])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
