<?php
// Adds the categories and pages that the tasks use.
require 'wp-load.php';
wp_set_current_user( 1 );

foreach ( [ 'Events', 'News', 'Safety' ] as $name ) {
	wp_insert_term( $name, 'category' );
}

$pages = [
	'About us'      => [ 'The club began in a barn.' ],
	'Opening hours' => [ 'Weekdays: 10:00 to 22:00.', 'Saturdays: 09:00 to 18:00.', 'Sundays: closed.' ],
];
$block = fn( $text ) => "<!-- wp:paragraph -->\n<p>$text</p>\n<!-- /wp:paragraph -->";
foreach ( $pages as $title => $paragraphs ) {
	wp_insert_post( [
		'post_type'    => 'page',
		'post_status'  => 'publish',
		'post_title'   => $title,
		'post_content' => implode( "\n\n", array_map( $block, $paragraphs ) ),
	] );
}
