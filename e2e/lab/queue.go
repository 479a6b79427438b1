package lab

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
)

// SharedQueue is like Shared, for an instance in queue mode: a main process, a worker, Redis and PostgreSQL.
func SharedQueue(tb testing.TB) *N8N {
	tb.Helper()
	return Must(sharedQueue())(tb)
}

var sharedQueue = sync.OnceValues(func() (*N8N, error) {
	redisPort, err := startRedis()
	if err != nil {
		return nil, err
	}
	database, err := StartPostgres()
	if err != nil {
		return nil, err
	}
	AtExit(database.Close)
	n, err := StartN8N(
		"EXECUTIONS_MODE=queue", "OFFLOAD_MANUAL_EXECUTIONS_TO_WORKERS=true", "N8N_ENCRYPTION_KEY="+rand.Text(),
		"QUEUE_BULL_REDIS_HOST=127.0.0.1", "QUEUE_BULL_REDIS_PORT="+redisPort,
		"DB_TYPE=postgresdb", "DB_POSTGRESDB_HOST=127.0.0.1", "DB_POSTGRESDB_PORT="+strconv.Itoa(database.Port),
		"DB_POSTGRESDB_USER="+PostgresUser, "DB_POSTGRESDB_DATABASE=postgres",
		"N8N_METRICS=false", // a worker would serve them on a fixed port
	)
	if err != nil {
		return nil, err
	}
	AtExit(n.Close)
	return n, n.AddWorker()
})

// startRedis starts the Redis on PATH, or else conda-forge's, until the tests end.
func startRedis() (port string, err error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		bin, err := Conda("redis", "redis-server")
		if err != nil {
			return "", err
		}
		program = filepath.Join(bin, "redis-server")
	}
	free, err := FreePort()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "patchbay-redis-")
	if err != nil {
		return "", err
	}
	AtExit(func() error { return os.RemoveAll(dir) })
	port = strconv.Itoa(free)
	redis, err := StartProcess(exec.Command(program, "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--save", ""), filepath.Join(dir, "log"))
	if err != nil {
		return "", err
	}
	AtExit(func() error { redis.Stop(); return nil })
	return port, redis.AwaitLog("Ready to accept connections")
}
