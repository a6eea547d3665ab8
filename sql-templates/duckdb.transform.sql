-- Expressions, queries, rules and masks.

--: derived = (SELECT ${comment}${list} FROM ${relation}$[ WHERE ${where}$]) AS ${alias}
--: random = \b(random|gen_random_uuid|uuid(v[47])?)\s*\(|\b(using\s+sample|tablesample)\b
--: volatile
\b(now|today|random|gen_random_uuid|uuid(v[47])?|nextval|(get_current|transaction)_(timestamp|time))\s*\(|\b(current_(local)?(timestamp|date|time)|localtime(stamp)?)\b

-- "catalog-columns" reads these rows in place of duckdb_columns(). A column keeps the mark that
-- parquet.sql has given to one of the same name.
--: result-columns
(SELECT '' AS table_name, column_name, row_number() OVER () AS column_index, column_type AS data_type,
        true AS is_nullable, NULL::VARCHAR AS column_default, NULL::VARCHAR AS sql,
        (SELECT max(comment) FROM duckdb_columns() AS c
         WHERE comment = 'in-utc' AND c.column_name = result.column_name) AS comment,
        TRY_CAST(regexp_extract(column_type, '^DECIMAL\((\d+),', 1) AS INTEGER) AS numeric_precision,
        TRY_CAST(regexp_extract(column_type, '^DECIMAL\(\d+,(\d+)', 1) AS INTEGER) AS numeric_scale
 FROM (DESCRIBE SELECT * FROM ${relation}) AS result)

--: typed = CAST(${value} AS ${type})

--: empty-as-null =
--: empty-as-null.text = CASE WHEN strlen(${column}) > 0 THEN ${column} END
--: empty-as-null.text.enum =

-- A timestamp is counted in its finest unit, as adding an interval would drop its nanoseconds.
-- tablemend_zone_shift() is in src/db/drivers/duckdb-functions.c.
--: zone-ticks = $[${?any-year}epoch_us$|epoch_ns$](${column})
--: zone-second = $[${?any-year}1000000$|1000000000$]
--: zone-shift
tablemend_zone_shift('${from}', '${to}', ${zone-ticks} // ${zone-second} - if(${zone-ticks} % ${zone-second} < 0, 1, 0))
--: zone-in-doubt = CASE WHEN isfinite(${column}) THEN ${zone-shift} = ${doubtful} END
--: zone-convert
CASE WHEN ${zone-in-doubt} THEN error('a time is ambiguous or absent in its zone')
     WHEN isfinite(${column})
     THEN $[${?any-year}make_timestamp$|make_timestamp_ns$](${zone-ticks} + ${zone-shift} * ${zone-second})
     ELSE ${column} END

--: mask-digest = sha256('${secret}' || CAST(${column} AS VARCHAR))
--: mask-text = left(${mask-digest}, ${size})$[ || ${suffix}$]
--: mask-bytes = unhex(left(sha256(encode('${secret}') || ${column}), 2 * ${size}))
--: mask-uuid = ${mask-digest}[1:12] || '4' || ${mask-digest}[14:16] || '8' || ${mask-digest}[18:32]
--: mask-integer = ${value}
--: harmless-errors = ^(Interrupted!\z|failed to (allocate|offload|pin)|could not allocate)

--: catalog-generated
SELECT table_name, column_name, column_default FROM ${described-columns} WHERE is_generated
