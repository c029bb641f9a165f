CREATE TABLE links(source INTEGER, target INTEGER, label TEXT, PRIMARY KEY (source, target)) WITHOUT ROWID;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 50000)
INSERT OR IGNORE INTO links SELECT i * 613 % 9001, i * 2741 % 8999, printf('%x', i * 40503) FROM n;
SELECT count(DISTINCT b.target) FROM links a JOIN links b ON b.source = a.target WHERE a.source < 4000;
WITH RECURSIVE reach(node) AS (SELECT 1 UNION SELECT target FROM links, reach WHERE source = node)
SELECT count(*) FROM reach;
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY source % 50 ORDER BY label) AS place FROM links);
SELECT substr(label, 1, 1) AS first, count(*) FROM links GROUP BY first ORDER BY 2 DESC, 1 LIMIT 3;
