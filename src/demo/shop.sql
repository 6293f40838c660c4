CREATE TABLE customers ( -- Businesses that buy from the shop
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  segment TEXT NOT NULL, -- cafe, bakery, hotel or office
  city TEXT NOT NULL,
  country TEXT NOT NULL, -- ISO 3166 code
  customer_since DATE NOT NULL
);
CREATE TABLE products (
  id INTEGER PRIMARY KEY,
  sku TEXT NOT NULL UNIQUE, -- The help desk references a product by this code
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  list_price DECIMAL(8,2) NOT NULL -- Euros, before any discount
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers,
  ordered_at DATETIME NOT NULL, -- UTC
  channel TEXT NOT NULL, -- web, phone or standing order
  status TEXT NOT NULL -- delivered, shipped or cancelled
);
CREATE TABLE order_items ( -- Revenue is quantity times unit_price
  order_id INTEGER NOT NULL REFERENCES orders,
  product_id INTEGER NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL,
  unit_price DECIMAL(8,2) NOT NULL, -- Euros paid for one, after the discount
  PRIMARY KEY (order_id, product_id)
);

CREATE TEMP TABLE numbers AS
WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 6000)
SELECT n FROM counted;

-- Products are listed in descending order of sales.
INSERT INTO products (sku, name, category, list_price) VALUES
  ('BN-100', 'House espresso, 1 kg', 'Beans', 21.50),
  ('BN-110', 'Colombia Huila, 1 kg', 'Beans', 26.90),
  ('SU-400', 'Oat drink, case of 12', 'Supplies', 23.40),
  ('BN-120', 'Ethiopia Guji, 1 kg', 'Beans', 31.00),
  ('SU-410', 'Paper cups, 500', 'Supplies', 38.75),
  ('BN-130', 'Decaf blend, 1 kg', 'Beans', 24.20),
  ('BR-200', 'Glass carafe, 1.2 l', 'Brewing', 34.00),
  ('SU-420', 'Paper filters, 400', 'Supplies', 12.95),
  ('BR-210', 'Steel milk jug', 'Brewing', 18.50),
  ('SU-430', 'Machine cleaner, 900 g', 'Supplies', 16.80),
  ('BR-220', 'Ceramic dripper', 'Brewing', 22.00),
  ('EQ-300', 'Brew scale', 'Equipment', 69.00),
  ('EQ-310', 'Gooseneck kettle', 'Equipment', 119.00),
  ('EQ-320', 'Burr grinder', 'Equipment', 449.00);

WITH picks AS (
  SELECT n, n % 20 AS place, n / 20 % 8 AS kind, CAST(chance(n, 1) * 10 AS INTEGER) AS town
  FROM numbers WHERE n <= 160)
INSERT INTO customers
SELECT n,
  ('["Harbour","Old Mill","Station","Canal","Linden","Market","Bridge","Corner","Orchard",' ||
   '"Lighthouse","Foundry","Meadow","Quay","Tram Stop","Juniper","Granary","Lantern",' ||
   '"Riverside","Copper","Windmill"]') ->> place || ' ' ||
  ('["Cafe","Espresso Bar","Coffee House","Kiosk","Bakery","Patisserie","Hotel","Studios"]' ->> kind),
  '["cafe","cafe","cafe","cafe","bakery","bakery","hotel","office"]' ->> kind,
  '["Berlin","Hamburg","Köln","Utrecht","Rotterdam","Lyon","Nantes","Gent","Wien","Porto"]' ->> town,
  '["DE","DE","DE","NL","NL","FR","FR","BE","AT","PT"]' ->> town,
  date('2024-12-31', -CAST(chance(n, 2) * 1500 AS INTEGER) || ' days')
FROM picks;

-- Order volume grows over the year, and a few customers order far more often than the rest.
WITH timed AS (SELECT n, CAST(364.9 * n / 6000 * (1.2 - 0.2 * n / 6000) AS INTEGER) AS day FROM numbers)
INSERT INTO orders
SELECT n, 1 + CAST(160 * chance(n, 3) * chance(n, 4) AS INTEGER) * 37 % 160,
  datetime('2025-01-01 06:00', day || ' days', CAST(chance(n, 5) * 43200 AS INTEGER) || ' seconds'),
  CASE WHEN chance(n, 6) < 0.6 THEN 'web' WHEN chance(n, 6) < 0.9 THEN 'standing order'
    ELSE 'phone' END,
  CASE WHEN chance(n, 7) < 0.03 THEN 'cancelled' WHEN day > 360 THEN 'shipped' ELSE 'delivered' END
FROM timed;

WITH lines AS (
  SELECT o.n AS order_id, o.n * 4 + l.n AS seed
  FROM numbers o, (SELECT n FROM numbers LIMIT 4) l WHERE l.n = 1 OR chance(o.n * 4 + l.n, 8) < 0.5),
picked AS (
  SELECT order_id, seed, 1 + CAST(14 * chance(seed, 9) * (0.3 + 0.7 * chance(seed, 9)) AS INTEGER) AS id
  FROM lines)
INSERT OR IGNORE INTO order_items
SELECT order_id, id,
  CASE category WHEN 'Equipment' THEN 1 WHEN 'Brewing' THEN 1 + CAST(chance(seed, 10) * 3 AS INTEGER)
    ELSE 2 + CAST(chance(seed, 10) * 9 AS INTEGER) END,
  round(list_price * iif(chance(order_id, 11) < 0.2, 0.9, 1), 2)
FROM picked JOIN products USING (id);

CREATE INDEX orders_by_customer ON orders (customer_id);
