package policies

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const maxFileSize = 8 << 20

var errTooLarge = errors.New("it is larger than the limit of 8 MB: split it into several files")

// A source yields documents, afresh each time.
type source func() []document

// A document is a file or the environment as it was read at one moment, or Go values.
type document struct {
	origin Origin
	text   []byte
	values *Values
	env    environment
	err    error
}

func (d document) equal(other document) bool {
	return d.origin == other.origin && bytes.Equal(d.text, other.text) &&
		slices.Equal(d.env.variables, other.env.variables) && fmt.Sprint(d.err) == fmt.Sprint(other.err)
}

// A reading is every document of a registry, in order.
type reading []document

func (r reading) equal(other reading) bool { return slices.EqualFunc(r, other, document.equal) }

func read(sources []source) reading {
	var all reading
	for _, s := range sources {
		all = append(all, s()...)
	}
	return all
}

// fileSource opens its path for each reading, and so follows a rename or a
// symbolic link that is swapped. It does not follow the working directory.
func fileSource(path string) source {
	absolute, err := filepath.Abs(path)
	return func() []document {
		if err != nil {
			return []document{{origin: Origin{File: path}, err: err}}
		}
		return []document{readFile(path, func() (fs.File, error) { return os.Open(absolute) })}
	}
}

// globSource yields the files that match any of patterns, in order of name.
func globSource(fsys fs.FS, patterns ...string) source {
	unread := func(err error) []document {
		return []document{{origin: Origin{File: strings.Join(patterns, ", ")}, err: err}}
	}
	return func() []document {
		var names []string
		for _, pattern := range patterns {
			matches, err := fs.Glob(fsys, pattern)
			if err != nil {
				return unread(err)
			}
			// As in a shell, a wildcard passes over hidden files, such as editors' locks.
			names = append(names, slices.DeleteFunc(matches, func(name string) bool { return isHidden(name) && !isHidden(pattern) })...)
		}
		if names == nil {
			return unread(fs.ErrNotExist)
		}
		slices.Sort(names)
		documents := make([]document, len(names))
		for i, name := range names {
			documents[i] = readFile(name, func() (fs.File, error) { return fsys.Open(name) })
		}
		return documents
	}
}

func isHidden(path string) bool { return strings.HasPrefix(path, ".") || strings.Contains(path, "/.") }

func readFile(name string, open func() (fs.File, error)) document {
	d := document{origin: Origin{File: name}}
	file, err := open()
	if err == nil {
		defer file.Close()
		d.text, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the origin has the name
	}
	if len(d.text) > maxFileSize {
		d.text, err = nil, errTooLarge
	}
	d.err = err
	return d
}
