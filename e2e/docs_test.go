package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tarn/sparksql/diag"
	"tarn/sparksql/syntax"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*)(?: title=\"(.+?)\")?\n(.*?)^```$")
	localLink = regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)
)

// TestDocs follows each page from top to bottom. A block with a title is saved under it, a console block's commands
// run and must print what it shows, with … for anything, and all SQL must parse.
func TestDocs(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range append(pages, "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, link := range localLink.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(text), ""), -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
					t.Errorf("a link leads nowhere: %v", err)
				}
			}
			reader := &workspace{T: t, dir: t.TempDir()}
			for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
				reader.follow(block[1], block[2], block[3])
			}
		})
	}
}

func (w *workspace) follow(language, title, text string) {
	if title != "" {
		w.write(title, text)
	}
	switch language {
	case "sql":
		anything := syntax.Options{Lookup: func(string) (string, bool) { return "x", true }}
		if _, err := syntax.Parse(&diag.Source{Name: "example", Text: text}, anything); err != nil {
			w.Errorf("%v\n%s", err, text)
		}
	case "console":
		for _, exchange := range strings.Split("\n"+text, "\n$ ")[1:] {
			line, shown, _ := strings.Cut(exchange, "\n")
			w.expectOutput(line, strings.TrimSpace(shown))
		}
	}
}

func (w *workspace) expectOutput(line, shown string) {
	var messages strings.Builder
	command := exec.CommandContext(w.Context(), "sh", "-c", line)
	command.Dir, command.Stderr, command.Env = w.dir, &messages, []string{"PATH=" + os.Getenv("PATH")}
	output, err := command.Output()
	pattern := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$")
	if err != nil || !pattern.MatchString(strings.TrimSpace(string(output))) {
		w.Fatalf("$ %s\ngave (%v)\n%s%s\nand the page shows\n%s", line, err, output, &messages, shown)
	}
}
