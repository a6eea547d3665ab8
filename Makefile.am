AM_CPPFLAGS = -I$(srcdir)/src -D_DEFAULT_SOURCE -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 \
	$(DEPENDENCIES_CFLAGS) $(DRIVERS_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra
LDADD = libtablemend.a $(DEPENDENCIES_LIBS) $(DRIVERS_LIBS) -lm

bin_PROGRAMS = tablemend
dist_man_MANS = man/tablemend.1 man/tablemend-job.5 man/tablemend-output.5 \
	man/tablemend-templates.5 man/tablemend-changes.7 man/tablemend-engines.7 \
	man/tablemend-equality.7 man/tablemend-fleets.7 \
	man/tablemend-files.7 \
	man/tablemend-migrations.7 \
	man/tablemend-recipes.7 man/tablemend-repairs.7 \
	man/tablemend-replicas.7 man/tablemend-schemas.7 man/tablemend-tuning.7 \
	man/tablemend-two-way.7 man/tablemend-watch.7

# Not in bin/, where one would hide the program that it stands in for.
pkgdata_SCRIPTS = contrib/import-job contrib/pt-table-sync
doc_DATA = contrib/systemd/tablemend-check@.service contrib/systemd/tablemend-check@.timer \
	contrib/systemd/tablemend-watch@.service contrib/prometheus/tablemend.rules.yml

completion = $(datadir)/bash-completion/completions/tablemend
install-data-local:
	$(MKDIR_P) "$$(dirname '$(DESTDIR)$(completion)')"
	$(INSTALL_DATA) $(srcdir)/contrib/completion.bash '$(DESTDIR)$(completion)'
uninstall-local:
	rm -f '$(DESTDIR)$(completion)'

# Each folder of src/ lists its files in its own sources.am. All but main.c go into a library,
# which the unit tests use too.
ARFLAGS = cr
noinst_LIBRARIES = libtablemend.a
libtablemend_a_SOURCES =
include src/util/sources.am
include src/types/sources.am
include src/model/sources.am
include src/state/sources.am
include src/sql/sources.am
include src/db/sources.am
include src/db/drivers/sources.am
include src/db/catalog/sources.am
include src/csv/sources.am
include src/compare/sources.am
include src/transform/sources.am
include src/changelog/sources.am
include src/schema/sources.am
include src/order/sources.am
include src/order/probe/sources.am
include src/script/sources.am
include src/preflight/sources.am
include src/apply/sources.am
include src/replica/sources.am
include src/twoway/sources.am
include src/fleet/sources.am
include src/report/sources.am
include src/report/html/sources.am
include src/run/sources.am
include src/watch/sources.am
include src/cli/sources.am

# The dialects are built into the program.
include sql-templates/sources.am
nodist_libtablemend_a_SOURCES = src/sql/embedded.c
CLEANFILES = src/sql/embedded.c
src/sql/embedded.c: $(templates) sql-templates/embed.sh
	$(AM_V_GEN)$(MKDIR_P) src/sql && (cd $(srcdir) && $(SHELL) sql-templates/embed.sh \
		$(templates)) >$@.partial && mv $@.partial $@

include tests/unit/sources.am
include tests/fuzz/sources.am
TESTS = $(check_PROGRAMS)
LOG_DRIVER = AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/.build-aux/tap-driver.sh

EXTRA_DIST = $(templates) sql-templates/embed.sh sql-templates/README src/README contrib \
	tests/run tests/lint tests/pytest.ini tests/bench tests/e2e tests/support \
	tests/fuzz/run tests/fuzz/inputs tests/package

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +
