<?php
// The wp-config.php of one test server, in that server's folder.
define( 'DB_HOST', 'localhost:' . getenv( 'WP_DATABASE_SOCKET' ) );
define( 'DB_NAME', 'wordpress' );
define( 'DB_USER', 'root' );
define( 'DB_PASSWORD', '' );
define( 'DB_CHARSET', 'utf8mb4' );
$table_prefix = 'wp_';

define( 'WP_HOME', getenv( 'WP_ORIGIN' ) );
define( 'WP_SITEURL', WP_HOME );
define( 'DISALLOW_FILE_MODS', true ); // every server shares the installed code
define( 'AUTOMATIC_UPDATER_DISABLED', true );
define( 'DISABLE_WP_CRON', true );
define( 'WP_HTTP_BLOCK_EXTERNAL', true );

// No request or mail leaves, and an update check always seems to have just found nothing.
require_once ABSPATH . 'wp-includes/plugin.php';
add_filter( 'pre_http_request', fn() => new WP_Error( 'offline', 'This site makes no requests.' ) );
add_filter( 'pre_wp_mail', fn() => true );
foreach ( [ 'core', 'plugins', 'themes' ] as $kind ) {
	add_filter( "pre_site_transient_update_$kind", fn() => (object) [
		'last_checked'    => time(),
		'version_checked' => $GLOBALS['wp_version'],
		'updates'         => [],
	] );
}
add_filter( 'should_load_remote_block_patterns', fn() => false );

// These would send the browser to Gravatar and to WordPress's own hosts.
header( "Content-Security-Policy: img-src 'self' data: blob:" ); // the editor's welcome guide
add_filter( 'pre_option_show_avatars', fn() => 0 );
add_action( 'init', fn() => remove_action( 'wp_head', 'print_emoji_detection_script', 7 ) );
add_action( 'admin_init', fn() => remove_action( 'admin_print_scripts', 'print_emoji_detection_script' ) );
add_action( 'wp_dashboard_setup', fn() => remove_meta_box( 'dashboard_primary', 'dashboard', 'side' ) );

require_once ABSPATH . 'wp-settings.php';
