# n8n with Patchbay beside it. docs/deployment.md has the steps.
services:
  n8n:
    image: n8nio/n8n:2.41.1
    restart: unless-stopped
    ports:
      - 127.0.0.1:5678:5678
    volumes:
      - n8n:/home/node/.n8n

  patchbay:
    build: .
    restart: unless-stopped
    depends_on:
      - n8n
    environment:
      AUTH_TOKEN: ${AUTH_TOKEN:?make one with openssl rand -hex 32}
      N8N_API_URL: http://n8n:5678
      N8N_API_KEY: ${N8N_API_KEY:-}
      N8N_MCP_ACCESS_TOKEN: ${N8N_MCP_ACCESS_TOKEN:-}
      PATCHBAY_ALLOWED_HOSTS: patchbay
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - patchbay:/data
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    stop_grace_period: 60s

volumes:
  n8n:
  patchbay:
