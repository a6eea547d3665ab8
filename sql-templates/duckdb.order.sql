-- Reads the constraints that decide the order of a repair, and probes their values (src/order/).

--: catalog-uniques
SELECT table_name, index_name, index_name, '', column_name, NULL, NULL, expression, NULL, NULL
FROM ${index-parts} WHERE is_unique ORDER BY table_name, NOT is_primary, index_name, position

-- A foreign key has no actions, and stays within its schema. It may name its parent in any case.
--: foreign-keys
(SELECT k.schema_name, k.table_name AS child, p.table_name AS parent, constraint_index, constraint_name,
        position, referring, referenced_column_names[position] AS held
 FROM duckdb_constraints() AS k
 JOIN duckdb_tables() AS p ON p.schema_oid = k.schema_oid AND lower(p.table_name) = lower(referenced_table),
 unnest(constraint_column_names) WITH ORDINALITY AS parts (referring, position)
 WHERE k.${in-file} AND k.schema_name = ${schema} AND constraint_type = 'FOREIGN KEY')
--: foreign-key-part = constraint_index, constraint_name, 'row-by-row', held, NULL, NULL, referring, schema_name

--: catalog-parents
SELECT child, ${foreign-key-part}, parent, 'restrict', 'restrict'
FROM ${foreign-keys} WHERE child IN (${names}) ORDER BY child, constraint_index, position

--: catalog-children
SELECT parent, ${foreign-key-part}, child, 'restrict', 'restrict'
FROM ${foreign-keys} WHERE parent IN (${names}) ORDER BY parent, constraint_index, position

--: catalog-formulas
SELECT table_name, column_name, column_default, NULL FROM ${described-columns} WHERE is_generated
UNION ALL
SELECT table_name, NULL, expression, NULL FROM duckdb_constraints() WHERE ${chosen} AND constraint_type = 'CHECK'

--: image
SELECT 0 AS tablemend_row, ${columns} FROM ${relation} WHERE 1 = 0 UNION ALL (VALUES ${rows})
--: token = CAST(${value} AS VARCHAR)
