# Servers and clients that the tests and the benchmark start on loopback.
channels: [conda-forge]
dependencies:
  - postgresql=18.6
  - mysql-server=9.6
  - redis-server=8.8
  - minio-server=2025.01.20.14.49.07
  - moto=5.1.22
  - flask=3.1
  - flask-cors=6.0
  - rclone=1.73
  - sqlite=3.53
  - duckdb-cli=1.5.1
  - pyarrow=24.0
  - snowflake-connector-python=4.1.1
