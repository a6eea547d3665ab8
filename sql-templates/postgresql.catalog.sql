-- The queries that list tables, columns and indexes.

-- PostgreSQL 13 reports zero rows for a table that has never been analyzed; that becomes -1,
-- unknown.
--: lists-all-schemas = yes
--: catalog-tables
SELECT n.nspname, c.relname, pg_table_is_visible(c.oid)::int,
       CASE WHEN c.relkind IN ('v', 'm') THEN 'view'
            WHEN c.relispartition THEN 'partition' ELSE 'table' END,
       concat_ws(' ',
           CASE WHEN c.relkind = 'r' AND c.relhassubclass THEN 'inherited' END,
           CASE WHEN c.relkind = 'p' THEN 'partitioned' END,
           CASE WHEN c.relkind = 'm' THEN 'materialized' END,
           CASE WHEN c.relhasrules THEN 'ruled' END,
           (SELECT 'identity-always' FROM pg_attribute
            WHERE attrelid = c.oid AND attidentity = 'a' LIMIT 1)),
       CASE WHEN c.relpages = 0 AND c.reltuples = 0 THEN -1 ELSE c.reltuples::int8 END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm')
  AND $[n.nspname = ${schema}$|n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'$]

--: catalog-descendants
WITH RECURSIVE tree (root, member) AS (
    SELECT c.relname, inhrelid FROM ${chosen-tables} JOIN pg_inherits ON inhparent = c.oid
  UNION
    SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = member)
SELECT root, n.nspname, d.relname
FROM tree JOIN pg_class d ON d.oid = member JOIN pg_namespace n ON n.oid = d.relnamespace

-- A domain is described as its base type. A column whose NOT NULL is NOT VALID may still contain
-- NULLs.
--: catalog-columns
WITH RECURSIVE typed (relname, attrelid, attnum, typid, typmod) AS (
$[    SELECT ''::name, attrelid, attnum, atttypid, atttypmod FROM ${results} a
$|    SELECT c.relname, a.attrelid, a.attnum, a.atttypid, a.atttypmod
    FROM pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = ${schema} AND c.relname IN (${names})
      AND a.attnum > 0 AND NOT a.attisdropped
$]  UNION ALL
    SELECT relname, attrelid, attnum, t.typbasetype, t.typtypmod
    FROM typed JOIN pg_type t ON t.oid = typid AND t.typtype = 'd'
), described AS (
    SELECT relname, a.*, typid, typmod, t.typname, l.collname, l.collisdeterministic,
           CASE WHEN t.typtype = 'e' THEN 'text.enum'
                WHEN t.typcategory = 'A' THEN 'other.array'
                WHEN t.typtype = 'c' THEN 'other.composite'
                WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN 'other'
                WHEN t.typname = 'bool' THEN 'boolean'
                WHEN t.typname IN ('int2', 'int4', 'int8') THEN 'integer.' || t.typname
                WHEN t.typname = 'numeric' AND typmod < 0 THEN 'decimal.free'
                WHEN t.typname = 'numeric' THEN 'decimal'
                WHEN t.typname = 'float4' THEN 'float'
                WHEN t.typname = 'float8' THEN 'double'
                WHEN t.typname IN ('bit', 'varbit') THEN 'bits'
                WHEN t.typname IN ('text', 'varchar') THEN 'text'
                WHEN t.typname = 'bpchar' AND typmod < 0 THEN 'text.blank'
                WHEN t.typname = 'bpchar' THEN 'char'
                WHEN t.typname = 'bytea' THEN 'binary'
                WHEN t.typname = 'timestamptz' THEN 'timestamp.zoned'
                WHEN t.typname IN ('date', 'time', 'timestamp', 'uuid') THEN t.typname::text
                WHEN t.typname IN ('json', 'jsonb') THEN 'json'
                WHEN t.typname = 'inet' THEN 'other.inet'
                ELSE 'other' END AS variant
    FROM typed JOIN $[${results}$|pg_attribute$] a USING (attrelid, attnum)
    JOIN pg_type t ON t.oid = typid AND t.typtype <> 'd'
    LEFT JOIN pg_collation l ON l.oid = a.attcollation
)
SELECT relname, attname, format_type(typid, typmod), variant,
       concat_ws(' ',
           CASE WHEN NOT attnotnull OR (attrelid, attnum) IN (
                    SELECT conrelid, conkey[1] FROM pg_constraint
                    WHERE contype = 'n' AND NOT convalidated) THEN 'nullable' END,
           CASE WHEN attgenerated <> '' THEN 'generated' END,
           CASE WHEN attidentity = 'a' THEN 'insert-only' END,
           CASE WHEN NOT has_column_privilege(attrelid, attnum, 'SELECT') THEN 'unreadable' END,
           CASE WHEN typid = 'oid'::regtype THEN 'oid'
                WHEN variant = 'other.array' AND (
                    SELECT 'oid'::regtype IN (e.oid, e.typbasetype)
                    FROM pg_type t JOIN pg_type e ON e.oid = t.typelem WHERE t.oid = typid) THEN 'oid-array'
                WHEN variant ~ '^other[.](array|composite)' AND ${contains-oid} THEN 'oid-nested' END,
           CASE WHEN NOT collisdeterministic THEN 'loose' END,
           CASE WHEN '${wire}' = 'SQL_ASCII' THEN 'any-bytes' END,
           CASE WHEN typname = 'bit' THEN 'fixed'
                WHEN variant IN ('float', 'double') THEN 'nan infinity minus-zero'
                WHEN variant = 'decimal.free' THEN 'nan infinity'
                WHEN variant = 'decimal' AND scale < 0 THEN 'nan coarse'
                WHEN variant = 'decimal' THEN 'nan'
                WHEN variant ~ '^(date|timestamp)' THEN 'infinity any-year'
                WHEN variant = 'json' THEN 'long-numbers' END),
       NULL, collname,
       CASE WHEN variant ~ '^integer' THEN 'number.integer'
            WHEN variant ~ '^decimal' THEN 'number'
            WHEN variant = 'binary' THEN 'bytes'
            WHEN variant ~ '^(date|timestamp)' THEN 'date'
            WHEN variant = 'text.enum' THEN 'postgresql ' || enum_labels
            WHEN collname = 'default' THEN concat_ws(' ', 'postgresql', variant, '${native}', locale)
            WHEN collname IS NOT NULL THEN concat_ws(' ', 'postgresql', variant, '${native}', collname)
            WHEN variant !~ '^other\.(array|composite)' THEN 'postgresql ' || typname END,
       CASE WHEN typmod < 0 THEN NULL
            WHEN variant = 'bits' THEN typmod
            WHEN variant IN ('text', 'char') THEN typmod - 4 END,
       CASE WHEN variant = 'decimal' THEN ((typmod - 4) >> 16) - least(scale, 0) END,
       CASE WHEN variant = 'decimal' THEN greatest(scale, 0)
            WHEN variant ~ '^time' THEN CASE WHEN typmod < 0 THEN 6 ELSE typmod END END,
       CASE WHEN variant = 'time' THEN 0 ELSE -magnitude END,
       CASE WHEN variant = 'time' THEN 86400 ELSE magnitude - 1 END
FROM described,
     LATERAL (SELECT (((typmod - 4) & 2047) # 1024) - 1024,
                     CASE variant WHEN 'integer.int2' THEN 32768
                                  WHEN 'integer.int4' THEN 2147483648
                                  WHEN 'integer.int8' THEN 9223372036854775808 END,
                     (SELECT array_agg(enumlabel ORDER BY enumsortorder)::text
                      FROM pg_enum WHERE enumtypid = typid),
                     (SELECT concat_ws(' ', datcollate, to_jsonb(d) ->> 'daticulocale',
                                       to_jsonb(d) ->> 'datlocale')
                      FROM pg_database d WHERE datname = current_database())
             ) AS more (scale, magnitude, enum_labels, locale)
ORDER BY relname, attnum

--: catalog-indexes
SELECT c.relname, x.relname, i.indisprimary::int, i.indisunique::int, a.attname
FROM pg_index i
JOIN pg_class c ON c.oid = i.indrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
CROSS JOIN unnest(i.indkey::int2[]) WITH ORDINALITY AS k (attnum, position)
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.attnum
WHERE n.nspname = ${schema} AND c.relname IN (${names})
  AND i.indisvalid AND i.indpred IS NULL AND m.amname = 'btree' AND k.position <= i.indnkeyatts
ORDER BY c.relname, i.indisprimary DESC, x.relname, k.position

--: catalog-included
SELECT c.relname, x.relname, a.attname
FROM pg_index i
JOIN pg_class c ON c.oid = i.indrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class x ON x.oid = i.indexrelid
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (i.indkey[i.indnkeyatts:])
WHERE n.nspname = ${schema} AND c.relname IN (${names}) AND i.indnatts > i.indnkeyatts
  AND a.attnum <> ALL (i.indkey[:i.indnkeyatts - 1])
