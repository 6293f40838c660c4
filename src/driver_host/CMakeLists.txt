penstock_layer(driver_host USES base batch_transport connector_api ipc sandbox)
