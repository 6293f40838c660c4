penstock_layer(server_mcp USES access api base catalog cryptography dispatch ipc server_http)
