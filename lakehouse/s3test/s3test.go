//go:build integration

// Package s3test starts a real MinIO on loopback for integration tests. It finds the program in $TARN_TOOLS/bin.
package s3test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"tarn/lakehouse/objstore"
)

// Bucket is the one bucket that a server starts with.
const Bucket = "lake"

// Server is a running MinIO. It ends with the test.
type Server struct {
	objstore.S3Config
	t       testing.TB
	folder  string
	process *exec.Cmd
}

// Tool is the path of one of the integration tests' programs.
func Tool(name string) string { return filepath.Join(os.Getenv("TARN_TOOLS"), "bin", name) }

// Start starts a server on a free port.
func Start(t testing.TB) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	s := &Server{t: t, folder: t.TempDir()}
	s.S3Config = objstore.S3Config{Endpoint: "http://" + address, AccessKey: "tester", SecretKey: "tester-secret"}
	s.Resume()
	t.Cleanup(s.Stop)
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(s.AccessKey, s.SecretKey, "")})
	if err == nil {
		err = client.MakeBucket(t.Context(), Bucket, minio.MakeBucketOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Resume starts the server again on its port and data, and returns once it has announced itself.
func (s *Server) Resume() {
	s.t.Helper()
	s.process = exec.Command(Tool("minio"), "server", "--address", strings.TrimPrefix(s.Endpoint, "http://"), s.folder)
	s.process.Env = []string{
		"HOME=" + s.folder, "MINIO_ROOT_USER=" + s.AccessKey, "MINIO_ROOT_PASSWORD=" + s.SecretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off",
	}
	output, err := s.process.StdoutPipe()
	if err == nil {
		s.process.Stderr = s.process.Stdout
		err = s.process.Start()
	}
	if err != nil {
		s.t.Fatalf("start MinIO (make tools installs it): %v", err)
	}
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), "API: ") && strings.Contains(lines.Text(), s.Endpoint) {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return
		}
	}
	s.t.Fatalf("MinIO ended:\n%s", strings.Join(said, "\n"))
}

// Stop kills the server.
func (s *Server) Stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// Environment holds the variables that lead Tarn to the server.
func (s *Server) Environment() []string {
	return []string{"AWS_ENDPOINT_URL=" + s.Endpoint, "AWS_ACCESS_KEY_ID=" + s.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s.SecretKey, "AWS_REGION=us-east-1"}
}
