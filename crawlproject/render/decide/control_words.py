"""The words on buttons, in the web's commoner languages. Each string is a regular expression's alternatives."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache


def _any_of(spaced: str, unspaced: str = "(?!)") -> Callable[[], re.Pattern[str]]:
    """`spaced` are whole words, and `*` lets one end in any way. `unspaced` are in scripts that join their words."""
    words = "|".join(word.replace("*", r"\w*").replace("_", " ?") for word in spaced.split())
    pattern = rf"(?<!\w)(?:{words})(?!\w)|{'|'.join(unspaced.split())}"
    return cache(lambda: re.compile(pattern))  # that is slow, and a crawl without a browser needs none


SHOW = _any_of(
    "load show see view read display fetch reveal browse "
    "laden anzeigen zeigen ansehen lesen sehen charger afficher voir lire cargar mostrar ver leer carregar exibir ler "
    "carica* mostra vedi leggi visualizza* laad toon tonen bekijk* lees weergeven ladda visa läs indlæs hent vis se "
    "last les læs lataa näytä lue załaduj wczytaj pokaż zobacz czytaj načíst načítať zobrazit zobraziť betölt* "
    "mutat* mutass* încarcă arată vezi afișează yükle göster gör učitaj prikaži naloži rodyti rādīt näita muat "
    "tampilkan lihat tải xem carrega* veure показать показати загрузить завантажити смотреть читать покажи зареди "
    "прикажи φόρτωση εμφάνιση δείτε טען הצג عرض تحميل اعرض نمایش بارگذاری",
    "देखें दिखा लोड দেখুন",
)
MORE = _any_of(
    "more older earlier further additional remaining "
    "mehr weitere* ältere plus davantage suite más mais altr[oie] più meer mer mera fler flere mere lisää więcej "
    "kolejne více další viac ďalšie több* további* mult multe fazla* devam* još više več daugiau vairāk rohkem lebih "
    "lainnya selengkapnya lagi thêm més ещ[её] больше далее ще більше още још περισσότερ* עוד المزيد بیشتر",
    "और अधिक আরও",
)
ALL = _any_of("all full rest next alle alles tout tous toutes tod[oa]s? tudo tutt[oie] alla kaikki wszystk* vše все")
#: Labels that say it all.
SHOW_MORE = _any_of(
    "expand expand_all continue_reading weiterlesen nachladen",
    r"更多 展开 展開 显示全部 查看全部 もっと(?:見|み|読|表示) さらに(?:表示|読|見) 続きを(?:読|見|表示) すべて表示 "
    r"더\s?보기 더\s?불러오기 เพิ่มเติม โหลดเพิ่ม",
)
NEXT = _any_of(
    "next weiter nächste* suivante? siguiente próxim[ao] seguinte successiv[ao] avanti volgende nästa neste næste "
    "seuraava następna další sonraki следующая далее впер[её]д ^[›>→❯]$",
    "下一页 下一頁 次へ 次のページ 다음",
)
PAGE = _any_of(
    "pages? seite p[aá]gina sida side sivu stron[ay] strana stránka oldal sayfa halaman trang страниц* сторінк*",
    "页 頁 ページ 페이지",
)
#: What changes something, spends, signs in or out, or agrees.
UNSAFE = _any_of(
    "delete remove discard erase clear reset cancel archive buy purchase order pay checkout check_out basket cart bag "
    "add book reserve bid donate upgrade subscribe unsubscribe follow unfollow like vote rate send submit save post "
    "publish confirm apply join register sign_(?:in|out|up|off) log_(?:in|out|on|off) accept agree allow consent "
    "reject decline deny cookies? install download upload share report block edit reply deactivate unlock mark "
    "lösch* entfern* kaufen bestell* bezahl* warenkorb hinzufügen abmeld* anmeld* abonn* senden absenden speichern "
    "akzeptier* zustimm* erlauben einverstanden supprim* effac* retirer achet* commander payer panier ajout* "
    "déconne* envoyer enregistrer accept[ea]* autoriser elimin* borrar compra* pagar carrito cesta añadir agregar "
    "sesión salir enviar guardar acept* suscri* permitir excluir apagar remover carrinho adicionar sair aceit* "
    "cancella rimuovi acquist* carrello aggiungi esci invia accett* verwijder* kopen koop winkelwagen toevoegen "
    "uitloggen afmelden akkoord radera ta_bort köp køb kjøp slett? logg?a?_u[td] godkänn godta poista osta hyväksy* "
    "usuń kup* koszyk* dodaj wyloguj akceptuj* zgadzam smazat koupit odhlásit souhlasím törlés vásárl* elfogad* "
    "șterge cumpără sil satın sepet* çıkış kabul hapus beli keluar setuju xóa mua удал* купить заказать оплат* "
    "корзин* добавить выйти выход принять соглас* отправить подпис* видалити купити вийти прийняти διαγραφή αγορά "
    "αποδοχή מחק קנה حذف شراء موافق خرید",
    "删除 刪除 购买 購買 购物车 購物車 加入 添加 退出 登出 注销 同意 接受 提交 支付 订阅 削除 購入 カート 注文 "
    "追加する ログアウト 送信 登録 삭제 구매 장바구니 로그아웃 동의 결제 ลบ ซื้อ खरीद हटा",
)
