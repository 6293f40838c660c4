penstock_layer(engine_protocol USES base batch_transport TEST_USES columnar results)
