package files

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"
)

// headSize is how much of a file decides its type.
const headSize = 4096

// realType is what a file's first bytes say that it is.
type realType struct {
	mime *mimetype.MIME
	// text is kept apart from mime, to which a list that starts "MZ" is a program.
	text bool
}

func detect(head []byte) realType {
	t := realType{mime: mimetype.Detect(head)}
	t.text = t.is("text/plain") || !t.is("application/pdf") && isPlainText(head)
	return t
}

func isPlainText(head []byte) bool {
	if len(head) == headSize {
		head = head[:max(0, strings.LastIndexAny(string(head), " ,\n"))]
		if len(head) == 0 {
			return false
		}
	}
	return utf8.Valid(head) &&
		!slices.ContainsFunc(head, func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' })
}

func (t realType) String() string {
	name, _, _ := strings.Cut(t.mime.String(), ";")
	return name
}

// is also counts what a type is built on: a .docx is a zip.
func (t realType) is(names ...string) bool {
	for m := t.mime; m != nil; m = m.Parent() {
		if slices.ContainsFunc(names, m.Is) {
			return true
		}
	}
	return false
}

func (t realType) isProgram() bool {
	return !t.text &&
		t.is("application/x-elf", "application/vnd.microsoft.portable-executable", "application/x-mach-binary",
			"application/x-ms-installer", "application/x-ms-shortcut", "application/x-java-applet",
			"application/java-archive", "application/vnd.android.package-archive")
}

func extension(name string) string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))
}

// namesProgram reports whether opening a file of this name may run it.
func namesProgram(name string) bool {
	switch extension(name) {
	case "exe", "com", "scr", "pif", "cpl", "dll", "msi", "msix", "lnk", "bat", "cmd", "ps1", "vbs", "vbe", "jse",
		"wsf", "hta", "reg", "sh", "command", "desktop", "appimage", "run", "so", "dylib", "jar", "class", "apk":
		return true
	}
	return false
}

// fits reports whether the content is what the name says.
func (t realType) fits(name string) bool {
	ext := extension(name)
	if t.isProgram() {
		return ext == "" || ext == "bin" || namesProgram(name)
	}
	switch ext {
	case "pdf":
		return t.is("application/pdf")
	case "png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "heic", "avif", "ico":
		// Sites convert pictures and keep their names. SVG may hold script.
		return strings.HasPrefix(t.String(), "image/") && !t.is("image/svg+xml")
	case "zip", "docx", "xlsx", "pptx", "odt", "ods", "odp", "epub":
		return t.is("application/zip")
	case "doc", "xls", "ppt":
		// Business sites export HTML and CSV under these names.
		return t.text || t.is("application/x-ole-storage", "application/zip")
	case "gz", "tgz":
		return t.is("application/gzip")
	case "tar":
		return t.is("application/x-tar")
	case "txt", "csv", "tsv", "json", "xml", "html", "htm", "svg", "md", "log", "yaml", "yml", "ics", "rtf":
		return t.text
	}
	return true
}

// matchesAny matches a list of extensions ("pdf", ".csv") and media types
// ("application/pdf", "image/*"). The name is known to fit the content.
func (t realType) matchesAny(types []string, name string) bool {
	return slices.ContainsFunc(types, func(want string) bool {
		want = strings.ToLower(want)
		if family, ok := strings.CutSuffix(want, "/*"); ok {
			return strings.HasPrefix(t.String(), family+"/")
		}
		if strings.Contains(want, "/") {
			// One column, or one row, does not look like CSV.
			return t.mime.Is(want) ||
				t.text &&
					(want == "text/csv" && extension(name) == "csv" || want == "text/plain" && extension(name) == "txt")
		}
		return strings.TrimPrefix(want, ".") == extension(name)
	})
}
