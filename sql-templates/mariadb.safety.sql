-- What the guards ask, and the statements around a repair.

-- AUTO_INCREMENT follows the rows by itself, but a sequence that a default draws from does not.
--: survey-sequences
SELECT table_name, column_name,
       REPLACE(SUBSTRING(column_default, 9, CHAR_LENGTH(column_default) - 9),
               CONCAT('`', IFNULL(DATABASE(), ''), '`.'), ''),
       NULL, NULL, NULL, 1, NULL
FROM information_schema.columns
WHERE table_schema = ${schema} AND table_name IN (${names})
  AND column_default REGEXP '^nextval[(]`([^`]|``)+`[.]`([^`]|``)+`[)]$'

-- It moves by whole increments, as servers may share out the ids by their remainders; an increment
-- of 0 sees to that by itself. SETVAL ignores a value that lies behind, and takes only a literal.
--: sequence-advance
SET @tablemend_advance = (
    SELECT IF(goal NOT BETWEEN minimum_value AND maximum_value, 'DO 0', CONCAT(
        'DO SETVAL(', ${sequence-name}, ', ',
        goal - IFNULL(((goal - next_not_cached_value) % step + step) % step, 0), ')'))
    FROM (SELECT *, CAST(IF(increment < 0, ${lowest}, ${highest}) AS DECIMAL(30)) AS goal,
                 NULLIF(increment, 0) AS step FROM ${sequence}) AS state);
EXECUTE IMMEDIATE @tablemend_advance
