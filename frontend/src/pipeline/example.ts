/** Cells for an empty notebook. They need no files, so they run anywhere. */
export const exampleCells = [
  `CREATE OR REFRESH MATERIALIZED VIEW example_readings (
  CONSTRAINT plausible EXPECT (celsius BETWEEN -40 AND 50) ON VIOLATION DROP ROW
) AS SELECT *
FROM VALUES ('roof', 11.5), ('roof', 12.0), ('cellar', 8.5), ('cellar', 999.0)
AS readings(sensor, celsius)`,
  `CREATE OR REFRESH MATERIALIZED VIEW example_averages
AS SELECT sensor, avg(celsius) AS celsius FROM example_readings GROUP BY sensor`,
];
