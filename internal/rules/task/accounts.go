package task

import (
	"encoding/json"
	"strings"
)

// Accounts are the names of saved logins. In JSON, as in YAML, one name may stand for a list of one.
type Accounts []string

// SplitAccounts reads what Key gave.
func SplitAccounts(key string) Accounts {
	return strings.FieldsFunc(key, func(r rune) bool { return r == ',' })
}

// Key is a task's accounts as one text. Their names have no comma.
func (a Accounts) Key() string { return strings.Join(a, ",") }

func (a Accounts) String() string { return strings.Join(a, ", ") }

// MarshalJSON implements json.Marshaler.
func (a Accounts) MarshalJSON() ([]byte, error) {
	if len(a) == 1 {
		return json.Marshal(a[0])
	}
	return json.Marshal([]string(a))
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Accounts) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]string)(a))
	}
	*a = nil
	if one != "" {
		*a = Accounts{one}
	}
	return nil
}
