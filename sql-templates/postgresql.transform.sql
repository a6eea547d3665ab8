-- Expressions, queries, rules and masks.

--: derived = (SELECT ${comment}${list} FROM $[${?with-children}${table}$|${relation}$]$[ WHERE ${where}$]) AS ${alias}
--: random = \b(random|gen_random_uuid|uuid_generate_v4)\s*\(|\btablesample\b(?![^)]*\)\s*repeatable\b)
--: volatile
\b(now|random|gen_random_uuid|uuid_generate_v[14]|uuidv[47]|nextval|(clock|statement|transaction)_timestamp|timeofday|pg_backend_pid)\s*\(|\b(current_(timestamp|date|time)|localtime(stamp)?)\b|'now'

-- "catalog-columns" reads these rows in place of pg_attribute. The driver gives a type as its OID,
-- and its modifier as the size.
--: result-column
SELECT 0::oid AS attrelid, ${position}::int2 AS attnum, ${name}::name AS attname, oid AS atttypid,
       ${size} AS atttypmod, typcollation AS attcollation, false AS attnotnull,
       ''::"char" AS attgenerated, ''::"char" AS attidentity
FROM pg_type WHERE oid = ${result-type}::oid
--: result-columns = (${list})

--: typed = CAST(${value} AS ${type})

--: empty-as-null =
--: empty-as-null.text = CASE WHEN octet_length(${column}) > 0 THEN ${column} END
--: empty-as-null.text.enum =
--: empty-as-null.char = CASE WHEN length(${column}) > 0 THEN ${column} END

-- A cast that must fail raises the error for a doubtful time.
--: zoned-types = with time zone
--: zone-march = (make_date(extract(year FROM ${column})::int, 3, 1) - date '1970-01-01')
--: zone-listed-time
CASE WHEN ${column} >= '2100-01-01' AND ${column} < '9999-01-01'
     THEN ${column}::timestamp - make_interval(days => ${zone-march} - (ARRAY[${marches}])[${zone-march} % 7 + 1])
     ELSE ${column}::timestamp END
--: zone-shift
('{${shifts}}'::interval[])[width_bucket(${zone-listed-time}, '{${times}}'::timestamp[]) + 1]
--: zone-in-doubt = ${zone-shift} = '${doubtful}'
--: zone-convert
${column}::timestamp + coalesce(nullif(${zone-shift}, '${doubtful}'), ('ambiguous or absent in its zone: ' || ${column}::text)::interval)

--: text-types = \bcitext$
--: mask-digest = encode(sha256(textsend('${secret}' || ${text})), 'hex')
--: mask-text = substr(${mask-digest}, 1, ${size})$[ || ${suffix}$]
--: mask-bytes = substr(sha256('${secret}'::bytea || ${column}), 1, ${size})
--: mask-uuid = overlay(overlay(substr(${mask-digest}, 1, 32) PLACING '4' FROM 13) PLACING '8' FROM 17)
--: mask-integer = ${value}
--: harmless-errors = ^(canceling statement|could not (write|extend|resize)|out of (shared )?memory$)

--: catalog-generated
SELECT c.relname, attname, pg_get_expr(adbin, adrelid)
FROM ${chosen-tables} JOIN pg_attribute ON attrelid = c.oid AND attgenerated <> ''
JOIN pg_attrdef ON adrelid = c.oid AND adnum = attnum
