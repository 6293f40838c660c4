penstock_layer(columnar USES base simdjson)
