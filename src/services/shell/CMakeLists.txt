penstock_layer(services_shell USES access base catalog columnar services_files)
