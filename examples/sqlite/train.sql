CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000)
INSERT INTO orders SELECT i, i * 7919 % 1000, 'item ' || (i * 31 % 500), i % 97 * 1.5 FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*), sum(total) FROM (SELECT sum(price) AS total FROM orders GROUP BY item);
SELECT count(*) FROM orders a JOIN orders b ON a.customer = b.customer AND a.id < 2000 AND b.item LIKE '%7';
UPDATE orders SET price = price + 1 WHERE customer % 3 = 0;
DELETE FROM orders WHERE id % 5 = 0;
SELECT max(item), avg(price) FROM (SELECT * FROM orders ORDER BY price DESC, item LIMIT 5000);
