# The policy of compose.yaml. config/policy.yaml explains every setting.
mode: monitor
internal: [example.com]

state: /state
stream:
  broker: kafka:9092
serve:
  # Inside the container. compose.yaml publishes them on the host's loopback alone.
  http: 0.0.0.0:8080
  milter: 0.0.0.0:8891
  icap: 0.0.0.0:1344
  clients: [172.30.99.1]   # the host, as the container sees it
  tls: {certificate: /run/secrets/console.pem, key: /run/secrets/console.pem}
audit:
  database: postgresql://outgate@postgres/outgate
  password_file: /run/secrets/database-password
