"""Tables with constraints, and the check that a repair gets past them."""


def reference(columns, parent, actions=""):
    """A foreign key, spelled so that MySQL does not ignore it."""
    return f"FOREIGN KEY ({columns}) REFERENCES {parent} {actions}"


def fill(side, tables):
    """Insert {table: rows} without minding the foreign keys."""
    off, on = {
        "sqlite": ("PRAGMA foreign_keys = OFF",) * 2,
        "postgresql": ("SET session_replication_role = replica", "RESET session_replication_role"),
        "mysql": ("SET foreign_key_checks = 0", "SET foreign_key_checks = 1"),
    }[side.engine]
    side.execute(off)
    for table, rows in tables.items():
        side.insert(table, rows)
    side.execute(on)


def build(pair, tables, *statements):
    """Make {table: (columns, source rows, target rows)}, running `statements` before the rows."""
    for table, (columns, _, _) in tables.items():
        pair.create(columns, table=table)
    pair.execute(*statements)
    for number, side in enumerate(pair.sides, 1):
        fill(side, {table: parts[number] for table, parts in tables.items()})


def add_reference(pair, table, columns, parent, actions=""):
    """The clause for CREATE TABLE, and the statements, that make a key to a later table."""
    clause = reference(columns, parent, actions)
    if pair.target.engine == "sqlite":
        return f", {clause}", []
    return "", [f"ALTER TABLE {table} ADD {clause}"]


def assert_repairs(pair, *options, ends=None):
    """Require that the script and apply each make the target equal the source, or hold `ends`,
    with a commit wherever the plan allows one. Return the script."""
    def assert_repaired():
        if ends is None:
            pair.assert_equal()
        else:
            pair.assert_target(ends)

    options = ("--chunk-size", "1", *options)
    pair.plan(*options).expect(1)
    script = pair.script.read_text()
    pair.replay()
    assert_repaired()
    pair.target.rewind()
    pair.apply(*options, "--max-deletes", "all").expect(0)
    assert_repaired()
    return script
