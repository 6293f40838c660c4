penstock_layer(workspace USES base catalog)
