package vault

import (
	"context"
	"errors"
	"fmt"

	"github.com/godbus/dbus/v5"
)

// keyringUnlocked asks first, because using a locked collection opens a dialog.
// It starts neither a bus nor a keyring service.
func keyringUnlocked(ctx context.Context) error {
	conn, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("no session bus: %w", err)
	}
	defer func() { _ = conn.Close() }()
	err = conn.Auth(nil)
	if err == nil {
		err = conn.Hello()
	}
	if err != nil {
		return fmt.Errorf("no session bus: %w", err)
	}
	// The library uses the first of these that exists.
	for _, path := range []dbus.ObjectPath{
		"/org/freedesktop/secrets/collection/login", "/org/freedesktop/secrets/aliases/default",
	} {
		var locked bool
		err = conn.Object("org.freedesktop.secrets", path).
			CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", dbus.FlagNoAutoStart,
				"org.freedesktop.Secret.Collection", "Locked").
			Store(&locked)
		if err == nil && locked {
			return errors.New("the keyring is locked")
		}
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("no keyring: %w", err)
}
