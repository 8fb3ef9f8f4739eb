package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"

	"example.com/sprocket/formats/mapping"
	"example.com/sprocket/internal/config"
	"example.com/sprocket/scheduler/dag"
)

const checkout = "../.."

// A page is what the tests look at in a Markdown file.
type page struct {
	path                  string
	spans, links, anchors []string
	blocks                []block
}

// A block is fenced code. Its label is the word after its language: a home to run on, or a file's name.
type block struct{ language, label, text string }

func readManual(t *testing.T) (pages []page) {
	paths, err := filepath.Glob(checkout + "/docs/*.md")
	require.NoError(t, err)
	for _, path := range append(paths, checkout+"/README.md", checkout+"/CHANGELOG.md") {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		pages = append(pages, parsePage(path, source))
	}
	return pages
}

var notInAnchors = regexp.MustCompile(`[^\pL\d _-]`)

func parsePage(path string, source []byte) page {
	p := page{path: path}
	var visit func(ast.Node) string // returns the node's text
	visit = func(node ast.Node) (content string) {
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			content += visit(child)
		}
		switch node := node.(type) {
		case *ast.Text:
			return string(node.Value(source))
		case *ast.CodeSpan:
			p.spans = append(p.spans, strings.ReplaceAll(content, "\n", " "))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(content), ""), " ", "-"))
		case *ast.FencedCodeBlock:
			b := block{text: string(node.Lines().Value(source))}
			if node.Info != nil {
				b.language, b.label, _ = strings.Cut(string(node.Info.Value(source)), " ")
			}
			p.blocks = append(p.blocks, b)
		}
		return content
	}
	visit(goldmark.DefaultParser().Parse(text.NewReader(source)))
	for _, image := range regexp.MustCompile(`<img src="(.*?)"`).FindAllSubmatch(source, -1) {
		p.links = append(p.links, string(image[1]))
	}
	return p
}

// session gives a block's commands, and the lines that a console block shows them to print.
func (b block) session() (script string, output []string) {
	if b.language == "sh" {
		return b.text, nil
	}
	for line := range strings.Lines(b.text) {
		if command, found := strings.CutPrefix(line, "$ "); found {
			script += command
		} else {
			output = append(output, line)
		}
	}
	return script, output
}

// calls returns the words of each command in a shell script, without their quotes.
func calls(script string) (all [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, strings.Trim(script[word.Pos().Offset():word.End().Offset()], `'"`))
			}
			all = append(all, words)
		}
	}
	return all, nil
}

func commandTree() *cobra.Command {
	root := rootCommand(new(app))
	root.InitDefaultCompletionCmd()
	return root
}

var placeholder = regexp.MustCompile(`^[A-Z][A-Z_:@=,]*$`)

// resolve finds the command that some arguments of sprocket would run. A line that is not
// whole, as in running text, may leave out its arguments, its flags and its last flag's value.
func resolve(args []string, whole bool) (*cobra.Command, error) {
	cmd, args, err := commandTree().Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	err = cmd.Flags().ParseAll(args, func(flag *pflag.Flag, value string) error {
		if flag.Changed = true; placeholder.MatchString(value) {
			return nil
		}
		return flag.Value.Set(value)
	})
	if _, lacksValue := errors.AsType[*pflag.ValueRequiredError](err); err != nil && (whole || !lacksValue) {
		return nil, err
	}
	switch args = cmd.Flags().Args(); {
	case whole:
		return cmd, errors.Join(cmd.ValidateArgs(args), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	case len(args) == 0, cmd.HasSubCommands() && placeholder.MatchString(args[0]):
		return cmd, nil
	}
	return cmd, cmd.ValidateArgs(args)
}

// checkCommands checks each call of sprocket in a script, and returns the commands' paths. In running
// text, a command may also stand without the program's name, and have optional parts in brackets.
func checkCommands(script string, whole bool) (paths []string, err error) {
	if !whole {
		first, _, _ := strings.Cut(script, " ")
		if slices.Contains(topCommands(), first) {
			script = "sprocket " + script
		} else if first != "sprocket" {
			return nil, nil
		}
		script = strings.NewReplacer("[", "", "]", "", "...", "").Replace(script)
	}
	all, err := calls(script)
	for _, words := range all {
		if filepath.Base(words[0]) != "sprocket" {
			continue
		}
		cmd, fault := resolve(words[1:], whole)
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", strings.Join(words, " "), fault))
			continue
		}
		paths = append(paths, cmd.CommandPath())
	}
	return paths, err
}

var topCommands = sync.OnceValue(func() (names []string) {
	for _, cmd := range commandTree().Commands() {
		names = append(names, cmd.Name())
	}
	return names
})

// commands checks the page's command lines, and returns the commands' paths.
func (p page) commands() (paths []string, err error) {
	check := func(script string, whole bool) {
		found, fault := checkCommands(script, whole)
		paths, err = append(paths, found...), errors.Join(err, fault)
	}
	for _, span := range p.spans {
		check(span, false)
	}
	for _, b := range p.blocks {
		if b.language == "sh" || b.language == "console" {
			script, _ := b.session()
			check(script, true)
		}
	}
	return paths, err
}

// settingsOf returns the dotted name of each setting in a part of the configuration.
func settingsOf(part reflect.Type, prefix string) (names []string) {
	for field := range part.Fields() {
		switch key := field.Tag.Get("yaml"); {
		case key == "" || key == "-":
		case key == ",inline":
			names = append(names, settingsOf(field.Type, prefix)...)
		case field.Type.Kind() == reflect.Struct && settingsOf(field.Type, "") != nil:
			names = append(names, settingsOf(field.Type, prefix+key+".")...)
		default:
			names = append(names, prefix+key)
		}
	}
	return names
}

var (
	allSettings = settingsOf(reflect.TypeFor[config.Config](), "")
	// Files and a task, whose names begin like a setting's.
	notSettings = []string{"catalog.db", "state.db", "warehouse.duckdb", "warehouse.load"}
)

// checkSettings refuses a name such as serve.port, which is in a section of sprocket.yaml and no setting.
func (p page) checkSettings() (err error) {
	exists := func(name string) bool {
		return slices.ContainsFunc(allSettings, func(setting string) bool { return strings.HasPrefix(setting+".", name+".") })
	}
	for _, span := range p.spans {
		name, _, _ := strings.Cut(span, ":")
		section, _, _ := strings.Cut(name, ".")
		if exists(section) && !exists(name) && !slices.Contains(notSettings, name) {
			err = errors.Join(err, fmt.Errorf("there is no setting %s", name))
		}
	}
	return err
}

// loadYAML reads an example as whatever its keys show it to be.
func loadYAML(t *testing.T, example []byte) (err error) {
	var keys map[string]any
	switch err = yaml.Unmarshal(example, &keys); {
	case err != nil, keys["scrape_configs"] != nil: // the latter is Prometheus's
	case keys["tasks"] != nil:
		_, err = dag.Parse("example.yaml", example)
	case keys["columns"] != nil, keys["extends"] != nil:
		_, err = mapping.Parse("example.yaml", example)
	default:
		home := config.Home(t.TempDir())
		require.NoError(t, os.WriteFile(home.Settings(), example, 0o600))
		_, err = config.Load(string(home))
	}
	return err
}

func (p page) checkLinks() (err error) {
	for _, link := range p.links {
		if strings.Contains(link, "://") {
			continue
		}
		path, anchor, _ := strings.Cut(link, "#")
		path = filepath.Join(filepath.Dir(p.path), cmp.Or(path, filepath.Base(p.path)))
		_, fault := os.Stat(path)
		if fault == nil && anchor != "" {
			if source, _ := os.ReadFile(path); !slices.Contains(parsePage(path, source).anchors, anchor) {
				fault = fmt.Errorf("no heading fits the link %s", link)
			}
		}
		err = errors.Join(err, fault)
	}
	return err
}

// check finds all that is wrong with a page and takes no running.
func (p page) check(t *testing.T) error {
	_, err := p.commands()
	for _, b := range p.blocks {
		if b.language == "yaml" {
			err = errors.Join(err, loadYAML(t, []byte(b.text)))
		}
	}
	return errors.Join(err, p.checkSettings(), p.checkLinks())
}

func TestManualNamesOnlyWhatExists(t *testing.T) {
	t.Parallel()
	for _, p := range readManual(t) {
		assert.NoError(t, p.check(t), p.path)
	}
}

func TestManualCoversEveryCommandSettingAndPage(t *testing.T) {
	t.Parallel()
	var commands, spans, listed []string
	pages := readManual(t)
	for _, p := range pages {
		paths, _ := p.commands()
		commands, spans = append(commands, paths...), append(spans, p.spans...)
		if filepath.Base(p.path) == "README.md" {
			listed = p.links
		}
	}
	for _, p := range pages {
		if name, found := strings.CutPrefix(p.path, checkout+"/docs/"); found {
			assert.True(t, slices.Contains(listed, "docs/"+name), "the README does not list %s", name)
		}
	}
	for _, setting := range allSettings {
		setting = strings.Replace(setting, "datacenter.store.", "store.", 1) // which has the same keys
		assert.True(t, slices.Contains(spans, setting), "no page has the setting %s", setting)
	}
	for left := rootCommand(new(app)).Commands(); len(left) > 0; left = append(left[1:], left[0].Commands()...) {
		cmd := left[0]
		assert.True(t, cmd.HasSubCommands() || slices.Contains(commands, cmd.CommandPath()), "no page has %s", cmd.CommandPath())
		_, err := checkCommands(cmd.Example, true)
		assert.NoError(t, err, "the example in the help of %s", cmd.CommandPath())
	}
}

func TestManualChecksCatchAWrongPage(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"`sprocket logs imprt FILE`":                `unknown command "imprt"`,
		"`runs list [DAG] [--state S]`":             "unknown flag: --state",
		"`shards move NETWORK`":                     "accepts 2 arg(s)",
		"```sh\nX=$(sprocket sql)\n```":             "accepts 1 arg(s)",
		"```sh\nsprocket backfill --from June\n```": "June",
		"```console\n$ sprocket backfill\n```":      `"from" not set`,
		"`serve.port: 80`":                          "no setting serve.port",
		"```yaml\nserve: {port: 80}\n```":           `unknown field "port"`,
		"```yaml\ntasks: {a: {shell: ls}}\n```":     "schedule",
		"```yaml\ncolumns: {time: logged_at}\n```":  "transaction_id",
		"[a](nowhere.md)":                           "no such file",
		"[a](catalog.md#nowhere)":                   "no heading",
	} {
		assert.ErrorContains(t, parsePage(checkout+"/docs/wrong.md", []byte(source)).check(t), want, source)
	}
}
