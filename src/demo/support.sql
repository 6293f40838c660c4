ATTACH ':memory:' AS support;

CREATE TABLE support.reasons (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL
);
CREATE TABLE support.tickets ( -- One for each complaint or question about an order's item
  id INTEGER PRIMARY KEY,
  opened_at DATETIME NOT NULL, -- UTC
  order_id INTEGER NOT NULL, -- orders.id in the shop
  sku TEXT NOT NULL, -- products.sku in the shop
  reason_id INTEGER NOT NULL REFERENCES reasons,
  resolved BOOLEAN NOT NULL,
  refund DECIMAL(8,2) -- Euros paid back
);

INSERT INTO support.reasons (name) VALUES
  ('Damaged in transit'), ('Wrong item'), ('Late delivery'), ('Invoice question');

-- The data has one planted anomaly: from July on, many glass carafes are damaged in transit.
WITH items AS (
  SELECT i.*, p.sku, o.ordered_at, i.order_id * 16 + p.id AS seed,
    p.sku = 'BR-200' AND o.ordered_at >= '2025-07' AND chance(o.id, 12) < 0.3 AS broken
  FROM order_items i JOIN orders o ON o.id = i.order_id JOIN products p ON p.id = i.product_id
  WHERE o.status = 'delivered'),
raised AS (
  SELECT *, iif(broken, 1, 1 + CAST(chance(seed, 14) * 4 AS INTEGER)) AS reason,
    datetime(ordered_at, '2 days', CAST(chance(seed, 15) * 400000 AS INTEGER) || ' seconds') AS opened
  FROM items WHERE broken OR chance(seed, 13) < 0.04)
INSERT INTO support.tickets (opened_at, order_id, sku, reason_id, resolved, refund)
SELECT opened, order_id, sku, reason, opened < '2025-12-22',
  iif(reason <= 2 AND opened < '2025-12-22', round(quantity * unit_price, 2), NULL)
FROM raised ORDER BY opened;
