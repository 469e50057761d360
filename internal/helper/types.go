package helper

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
)

// Types is belay.d.ts: the fixed part, and a function for each operation of the table.
func Types() string {
	var out strings.Builder
	out.WriteString(template("base.txt"))
	back, _ := op.Lookup("back") // it has only what every action has
	out.WriteString("\n  export interface ActionOptions extends Options " + optionsType(back.Params) + "\n")
	for _, spec := range sandbox.Operations() {
		options, own := "Options", slices.DeleteFunc(slices.Clone(spec.Params), func(p op.Param) bool {
			return p.Type == op.Bytes || p.Name == "approval" || p.Type == op.Pairs ||
				p.Positional && (p.Required || sandbox.IsFields(p))
		})
		if slices.ContainsFunc(own, func(p op.Param) bool { return p.Name == "expect_text" }) {
			options, own = "ActionOptions", slices.DeleteFunc(own, func(p op.Param) bool {
				return slices.ContainsFunc(back.Params, func(shared op.Param) bool { return shared.Name == p.Name })
			})
		}
		if len(own) > 0 {
			name := strings.ToUpper(spec.Name[:1]) + spec.Name[1:] + "Options"
			fmt.Fprintf(&out, "\n  export interface %s extends %s %s", name, options, optionsType(own))
			options = name
		}
		out.WriteString("\n")
		// Options may follow any number of the optional arguments.
		positionals := spec.Positionals()
		for n := len(positionals); n >= 0; n-- {
			var params []string
			for _, p := range positionals[:n] {
				params = append(params, sandbox.OptionName(p)+": "+typeOf(p))
			}
			if n < len(positionals) && positionals[n].Type == op.Pairs {
				fmt.Fprintf(&out, "  export function %s(%s): %s;\n", spec.Name, strings.Join(params, ", "),
					resultType(spec))
				break
			}
			params = append(params, "options?: "+options)
			fmt.Fprintf(&out, "  /** %s. */\n  export function %s(%s): %s;\n", spec.About, spec.Name,
				strings.Join(params, ", "), resultType(spec))
			if n > 0 && (positionals[n-1].Required || sandbox.IsFields(positionals[n-1])) {
				break
			}
		}
	}
	return out.String() + "}\n"
}

func optionsType(params []op.Param) string {
	fields := "{\n"
	for _, p := range params {
		fields += fmt.Sprintf("    /** %s */\n    %s?: %s;\n", strings.ReplaceAll(p.About, "*/", "* /"),
			sandbox.OptionName(p), typeOf(p))
	}
	return fields + "  }"
}

func typeOf(p op.Param) string {
	switch {
	case sandbox.IsTarget(p):
		return "Target"
	case sandbox.IsFields(p):
		return "Record<string, string | number | boolean | string[] | undefined> | string[]"
	case len(p.Choices) > 0:
		choices := make([]string, len(p.Choices))
		for i, choice := range p.Choices {
			choices[i] = strconv.Quote(choice)
		}
		return strings.Join(choices, " | ")
	}
	return map[op.Type]string{
		op.Text: "string | number", op.Switch: "boolean", op.Number: "number", op.List: "string | number | string[]",
		op.Pairs: "Record<string, unknown>",
	}[p.Type]
}

func resultType(spec op.Spec) string {
	switch {
	case spec.Group == op.Acting:
		return "Outcome"
	case spec.Name == "box":
		return "Box"
	case spec.Name == "axTree":
		return "AxNode[]"
	case spec.Name == "snapshot" || spec.Name == "read":
		return "string"
	default:
		return "any"
	}
}
