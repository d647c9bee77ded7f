//go:build spark

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// cluster is a standalone Spark on loopback: a master, two workers and a Connect server, each a process of its own.
// With TARN_SPARK_LOCAL=1 it is only a Connect server that runs the tasks itself.
type cluster struct {
	t                *testing.T
	home, work       string
	master, port, ui string
	workers          []*exec.Cmd
	server           *exec.Cmd
}

const smallJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

func startCluster(t *testing.T) *cluster {
	t.Helper()
	homes, _ := filepath.Glob(filepath.Join(os.Getenv("TARN_SPARK"), "lib", "python3.*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		t.Fatal("TARN_SPARK must name a conda environment with pyspark: run make test-spark")
	}
	c := &cluster{t: t, home: homes[0], work: t.TempDir(), master: "local[2]", port: freePort(t), ui: freePort(t)}
	if os.Getenv("TARN_SPARK_LOCAL") == "" {
		port := freePort(t)
		c.master = "spark://127.0.0.1:" + port
		c.start("spark-class", "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port, "--webui-port", freePort(t))
		c.awaitPort(port)
		c.startWorker()
		c.startWorker()
	}
	c.startServer()
	return c
}

func (c *cluster) remote() string { return "sc://127.0.0.1:" + c.port }

func (c *cluster) startWorker() {
	c.workers = append(c.workers, c.start("spark-class", "org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1", "--cores", "1",
		"--memory", "1g", "--webui-port", freePort(c.t), "--work-dir", filepath.Join(c.work, freePort(c.t)), c.master))
}

func (c *cluster) startServer() {
	c.server = c.start("spark-submit", "--master", c.master, "--class", "org.apache.spark.sql.connect.service.SparkConnectServer",
		"--executor-memory", "700m", "--driver-java-options", smallJVM, "--conf", "spark.executor.extraJavaOptions="+smallJVM,
		"--conf", "spark.connect.grpc.binding.address=127.0.0.1", "--conf", "spark.connect.grpc.binding.port="+c.port,
		"--conf", "spark.ui.port="+c.ui, "--conf", "spark.sql.shuffle.partitions=2", "spark-internal")
	c.awaitPort(c.port)
}

// start runs a program in a process group of its own, so that killing a worker also kills its executor.
func (c *cluster) start(program string, args ...string) *exec.Cmd {
	log, err := os.CreateTemp(c.work, program+"-*.log")
	if err != nil {
		c.t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command(filepath.Join(c.home, "bin", program), args...)
	command.Dir, command.Stdout, command.Stderr = c.work, log, log
	command.Env = append(os.Environ(), "SPARK_HOME="+c.home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SCALA_VERSION=2.13",
		"SPARK_LOCAL_DIRS="+c.work, "SPARK_DAEMON_JAVA_OPTS="+smallJVM,
		"PATH="+filepath.Join(os.Getenv("TARN_SPARK"), "bin")+":"+os.Getenv("PATH"))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { kill(command) })
	return command
}

func kill(command *exec.Cmd) {
	if command.ProcessState == nil {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
	}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// await polls, since the cluster is another program and tells nobody of its changes.
func (c *cluster) await(what string, holds func() bool) {
	deadline := time.After(5 * time.Minute)
	for tick := time.Tick(200 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (c *cluster) awaitPort(port string) {
	c.await("port "+port, func() bool {
		connection, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && connection.Close() == nil
	})
}

func (c *cluster) get(path string, into any) bool {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%s/api/v1/applications%s", c.ui, path))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into) == nil
}

// awaitTasks waits until Spark's own status says that some tasks run, or that no job does.
func (c *cluster) awaitTasks(running bool) {
	c.await(fmt.Sprint("running tasks: ", running), func() bool {
		var applications []struct{ ID string }
		var jobs []struct{ NumActiveTasks int }
		if !c.get("", &applications) || len(applications) == 0 || !c.get("/"+applications[0].ID+"/jobs?status=running", &jobs) {
			return false
		}
		return len(jobs) == 0 && !running || len(jobs) > 0 && jobs[0].NumActiveTasks > 0 && running
	})
}
