penstock_layer(services_auth USES access api base catalog cryptography dispatch)
