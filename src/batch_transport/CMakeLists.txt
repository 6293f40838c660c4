penstock_layer(batch_transport USES base columnar)
