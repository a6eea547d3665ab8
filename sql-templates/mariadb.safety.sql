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

-- SETVAL ignores a value that lies behind, whichever way the sequence runs.
--: sequence-advance = DO SETVAL(${sequence}, ${lowest}), SETVAL(${sequence}, ${highest})
