-- The constraints that order a repair, and the questions that the probe asks about them.

-- Its catalog gives expressions as they are, and it has no indexes on them.
--: unescape-start =
--: unescape-end =
--: index-expression = NULL
--: is-single-valued = TRUE

--: check-formulas
SELECT table_name, NULL, check_clause, NULL FROM information_schema.check_constraints
WHERE constraint_schema = ${schema} AND table_name IN (${names})

--: image-row = (${list})
