CREATE MATERIALIZED VIEW nested PARTITIONED BY (id) AS
SELECT id, timestamp_micros(id + 1) AS at, map('k', array(named_struct('w', id, 'tags', array('x')))) AS boxes FROM range(2);
