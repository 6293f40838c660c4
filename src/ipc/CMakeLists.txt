penstock_layer(ipc USES base)
