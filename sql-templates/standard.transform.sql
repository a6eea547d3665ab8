-- Expressions, queries, rules and masks. A dialect supports them if it has "derived".

-- The line ends close a comment at the end of the user's SQL.
--: user-expression
(${sql}
)
--: user-query
(${sql}
) AS ${alias}
--: describe-result = SELECT * FROM ${relation} LIMIT 0

--: mask-null = CASE WHEN 1 = 0 THEN ${column} END
--: mask-value = CASE WHEN NOT (${guard-null}) THEN ${value} END

-- A row's hash needs the length of each text. Where a mask's is known, it is computed only once.
--: mask-length = $[${!nullable}${!recoded}$[${?whole-hash}16$|${?whole-email}28$]$]
