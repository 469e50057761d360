package policy

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"belay/internal/rules/policy/fields"
)

// A lexicon is phrases parted by spaces, with _ for a space inside one. They are
// lower-case, with no accents on Latin letters. Phrases in Chinese, Japanese and
// Korean match anywhere; all others match whole words.
type lexicon string

// Verbs with consequences. They outrank any harmless word beside them.
const (
	pays lexicon = `pay buy purchase donate transfer withdraw refund charge subscribe place_order
		order_now book_now reserve bid bezahlen zahlen kaufen bestellen zahlungspflichtig buchen
		uberweisen payer acheter commander reserver pagar comprar pedir reservar transferir paga
		acquista ordina betalen kopen оплатить купить заказать 支付 付款 购买 購買 下单 转账 支払 購入 注文する 注文を確定 振込 결제
		구매 주문하기 송금`
	sends lexicon = `send reply forward invite share senden absenden abschicken antworten envoyer
		repondre partager enviar responder compartir invia verzenden versturen отправить 发送 發送 回复 送信 返信
		보내기 전송 답장`
	publishes lexicon = `publish save create new add edit update upload commit merge deploy rename move
		import set insert put write attach register signup sign_up veroffentlichen speichern erstellen
		hinzufugen publier enregistrer creer ajouter publicar guardar crear anadir salvar criar
		adicionar pubblica salva opslaan опубликовать сохранить создать 发布 發布 发表 保存 儲存 创建 添加 公開 投稿 作成 登録
		追加 게시 저장 등록 생성 추가`
	deletes lexicon = `delete deletion remove destroy erase purge clear reset revoke terminate
		deactivate disable unsubscribe archive loschen entfernen kundigen supprimer effacer resilier
		eliminar borrar excluir apagar remover elimina verwijderen удалить 删除 刪除 移除 削除 退会 삭제 탈퇴`
	authorises lexicon = `authorize authorise grant approve enroll enable autorisieren genehmigen
		freigeben autoriser approuver autorizar aprobar aprovar autorizza разрешить 授权 授權 批准 承認 認可 승인`
)

// Words that commit something unless a harmless word says what is done with it: "Search orders".
const submits lexicon = `submit confirm accept allow agree apply post comment comments order orders
	checkout payment payments message messages issue issues bestatigen einreichen kommentieren soumettre
	confirmer valider commenter confirmar comentar conferma 提交 确认 评论 提出 確定 申請 注文 제출 확인 신청 주문`

// Harmless things, as a control names them.
const (
	searchControls lexicon = `search find filter sort look_up lookup refresh load_more show_more
		view_more next_page previous_page apply_filter apply_filters suche suchen filtern mehr_anzeigen
		recherche rechercher chercher filtrer buscar busqueda filtrar pesquisar pesquisa procurar cerca
		zoeken поиск найти 搜索 搜尋 查询 查找 筛选 検索 絞り込 검색 조회 찾기`
	previewControls lexicon = `preview show_preview show_changes review_your_changes vorschau
		anderungen_zeigen apercu previsualiser vista_previa previsualizar mostrar_previsualizacion
		pre_visualizar mostrar_previsao anteprima предпросмотр 预览 預覽 プレビュー 미리보기 미리_보기`
	signInControls lexicon = `sign_in log_in login signin log_on logon sign_out log_out logout anmelden
		einloggen abmelden se_connecter connexion deconnexion iniciar_sesion cerrar_sesion acceder
		entrar iniciar_sessao fazer_login accedi inloggen войти 登录 登入 ログイン サインイン ログアウト 로그인 로그아웃`
	signOutControls lexicon = `sign_out log_out logout signout log_off abmelden ausloggen deconnexion
		se_deconnecter cerrar_sesion sair terminar_sessao esci uitloggen выйти 退出登录 登出 ログアウト サインアウト 로그아웃`
	consentControls lexicon = `accept_all reject_all allow_all decline_all only_necessary necessary_only
		essential_only only_essential alle_akzeptieren alles_akzeptieren alle_ablehnen nur_notwendige
		tout_accepter tout_refuser aceptar_todo aceptar_todas rechazar_todo rechazar_todas aceitar_tudo
		aceitar_todos rejeitar_todos accetta_tutto accetta_tutti alles_accepteren принять_все 全部接受 接受全部
		全部拒绝 すべて同意 すべて許可 すべて拒否 모두_동의 모두_허용 모두_거부`
	cartControls lexicon = `add_to_cart add_to_basket add_to_bag in_den_warenkorb ajouter_au_panier
		anadir_al_carrito anadir_a_la_cesta adicionar_ao_carrinho aggiungi_al_carrello в_корзину 加入购物车
		カートに入れる カートに追加 장바구니_담기`
	cookieWords lexicon = `cookie cookies gdpr cookieconsent クッキー 쿠키`
)

// Harmless things, as a path or an operation names them.
const (
	readRequests lexicon = `search msearch opensearch suggest suggestions autocomplete typeahead lookup
		find filter query get list fetch read load count validate validation poll suche recherche buscar`
	previewRequests lexicon = `preview markup markdown render parse diff compare serialize metadata`
	signInRequests  lexicon = `login logon signin sign_in log_in authenticate logout signout sign_out
		log_out two_factor 2fa mfa otp totp sso saml`
	analyticsRequests lexicon = `analytics telemetry beacon rum metrics collect track tracking pageview
		pageviews vitals heartbeat ping csp_report cspreport log_event envelope`
	channelRequests lexicon = `bus longpoll long_poll longpolling long_polling polling comet cometd listen`
	preferenceOps   lexicon = `options preferences prefs`
)

// Field names.
const (
	operationFields lexicon = `action op operation operation_name cmd command do method intent
		descriptor`
	channelFields lexicon = `channel channels topic topics last since cursor timeout client connection session token
		seq ack`
	moneyFields   lexicon = `amount total card iban payee recipient beneficiary cvv cvc`
	contentFields lexicon = `content body message comment subject summary description textbox textarea
		text`
	grantWords lexicon = `oauth oauth2 oidc scope scopes grant challenge redirect_uri`
)

// phrase is text as lexicons are matched against: " place order now ".
type phrase string

func newPhrase(text string) phrase {
	const maxBytes = 512
	var b strings.Builder
	latin := false
	for _, r := range norm.NFKD.String(text[:min(len(text), maxBytes)]) {
		// Zero-width characters would otherwise split a word that a person reads whole.
		if unicode.Is(unicode.Cf, r) || latin && unicode.Is(unicode.Mn, r) {
			continue
		}
		latin = r < unicode.MaxASCII
		b.WriteRune(r)
	}
	return phrase(" " + strings.Join(fields.Words(norm.NFC.String(b.String())), " ") + " ")
}

// has reports whether one of the lexicon's phrases occurs in p.
func (l lexicon) has(p phrase) bool { return l.find(p, strings.Contains) }

// names reports whether p is short and starts with one of the phrases, as the
// name of a control does and a title that merely mentions one does not.
func (l lexicon) names(p phrase) bool {
	return strings.Count(string(p), " ") <= 6 && l.find(p, func(text, entry string) bool {
		return strings.HasPrefix(text, entry) || entry[0] != ' ' && len(text) < 40 && strings.Contains(text, entry)
	})
}

// starts reports whether p begins with one of the phrases.
func (l lexicon) starts(p phrase) bool { return l.find(p, strings.HasPrefix) }

// is reports whether p is exactly one of the phrases.
func (l lexicon) is(p phrase) bool {
	return l.find(p, func(text, entry string) bool { return strings.TrimSpace(text) == strings.TrimSpace(entry) })
}

func (l lexicon) find(p phrase, test func(text, entry string) bool) bool {
	const firstCJKByte = 0xe3
	for entry := range strings.FieldsSeq(string(l)) {
		if first, _, _ := strings.Cut(entry, "_"); !strings.Contains(string(p), first) {
			continue
		}
		entry = strings.ReplaceAll(entry, "_", " ")
		if entry[0] < firstCJKByte {
			entry = " " + entry + " "
		}
		if test(string(p), entry) {
			return true
		}
	}
	return false
}

// consequence says what the verbs in p would do, or "".
func consequence(p phrase) string {
	switch {
	case deletes.has(p):
		return "delete"
	case pays.has(p):
		return "pay"
	case authorises.has(p):
		return "authorise"
	case sends.has(p):
		return "send"
	case publishes.has(p):
		return "save or publish"
	}
	return ""
}
