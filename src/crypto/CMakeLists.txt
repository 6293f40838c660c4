# The target is not named `crypto`, because it links OpenSSL's libcrypto.
penstock_layer(cryptography USES base crypto)
