penstock_layer(cron USES base)
